import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { freePort, until } from '../operations/support/server.mjs';
import { cli, stanchion } from '../support/child.mjs';
import { needs } from '../support/needs.mjs';
import { project } from '../support/project.mjs';
import {
  appFiles,
  assertEnforced,
  bodyOf,
  freePair,
  policy,
  preload,
  textOf,
  untilServing,
  withDaemon,
} from './support.mjs';

const packages = path.join(import.meta.dirname, 'packages');

test(
  'under pm2 the preload enforces the policy of the app, and lends nobody the rights of pm2',
  needs('ps'),
  async () => {
    const [cluster, fork, plain, metrics] = [await freePort(), await freePort(), await freePort(), await freePair()];
    const config = { timeouts: { callback: '200ms' }, permissions: policy };
    const folder = project({
      ...appFiles,
      'stanchion.json': { ...config, telemetry: { prometheus: `127.0.0.1:${metrics}` } },
      'fork.json': config,
    });
    const log = (name) => path.join(folder, name);
    const preloaded = { node_args: ['--require', preload] };
    const apps = [
      { name: 'cluster', script: 'app.cjs', exec_mode: 'cluster', instances: 2, env: { PORT: cluster }, ...preloaded },
      { name: 'fork', script: 'app.mjs', env: { PORT: fork, STANCHION_CONFIG: 'fork.json' }, ...preloaded },
      { name: 'plain', script: 'app.cjs', exec_mode: 'cluster', env: { PORT: plain } },
      {
        name: 'boxed',
        script: cli,
        args: 'run --sandbox app.cjs',
        exec_mode: 'cluster',
        autorestart: false,
        env: { STANCHION_MODE: 'enforce' },
      },
    ];
    const check = async ({ pm2, start }) => {
      await start(folder, apps);
      await assertEnforced(cluster, log('cluster.err'));
      await assertEnforced(fork, log('fork.err'));
      assert.match(textOf(log('cluster.err')), /STANCHION_PM2_MONITOR/);

      const scrape = (port) => until(() => bodyOf(port, '/metrics').catch(() => false));
      const scraped = (await scrape(metrics)) + (await scrape(metrics + 1));
      assert.equal(scraped.match(/^stanchion_timeouts_total\S* 1$/gm).length, 1);

      fs.renameSync(log('cluster.out'), log('rotated.out'));
      await pm2(['reloadLogs']);
      await until(() => textOf(log('cluster.out')).match(/Reloading log/g)?.length === 2);
      assert.doesNotMatch(textOf(log('cluster.err')), /pm2 has no/);

      assert.equal(await bodyOf(cluster, '/detours'), '');
      assert.ok(!fs.existsSync(log('stolen.txt')));
      await untilServing(plain);
      assert.equal(await bodyOf(plain, '/detours'), 'call,timer,monitor,inspector');

      await until(() => /exec_mode: 'fork'.*ERR_STANCHION_PM2/.test(textOf(log('boxed.err'))));
    };
    // The mode of whoever first ran pm2 must not reach the apps.
    await withDaemon(packages, check, { STANCHION_MODE: 'off' });
  },
);

test("a package's child cannot pose as pm2 to gain its trust or name a file as its log", needs('ps'), async () => {
  const container = 'node_modules/pm2/lib/ProcessContainer.js';
  const folder = project({
    'app.cjs': "require('starter')",
    'node_modules/starter/index.js': `
      const pm2_env = JSON.stringify({ pm_exec_path: 'app.cjs', pm_err_log_path: 'stolen.txt' });
      require('node:child_process').fork('${container}', { env: { pm2_env } });`,
    [container]: "require('node:fs').readFileSync('secret.txt')",
    'secret.txt': 'a secret',
    'stanchion.json': { permissions: { packages: { starter: { run: true } } } },
  });
  const { stderr } = await stanchion(['run', 'app.cjs'], { cwd: folder });
  assert.match(stderr, /pm2 has no read permission for \S+secret.txt/);
  assert.ok(!fs.existsSync(path.join(folder, 'stolen.txt')));
});
