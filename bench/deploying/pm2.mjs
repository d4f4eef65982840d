// Takes the sample app through the manual's pm2 recipes, on one release of pm2.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import {
  assertEnforced,
  bodyOf,
  freePair,
  policy,
  privatePm2,
  textOf,
  untilServing,
  withDaemon,
} from '../../test/deploying/support.mjs';
import { freePort, get, until } from '../../test/operations/support/server.mjs';
import { stanchion, startStanchion } from '../../test/support/child.mjs';
import { appProject, blocksOf, sandboxConfig } from './recipes.mjs';

const [preloadRecipe, sandboxRecipe] = blocksOf('js');
const enforcing = { timeouts: { callback: '200ms' }, permissions: policy };

/** A project with `recipe`, and the recipe's app with `changes`. */
async function prepare(recipe, config, changes) {
  const folder = appProject({ 'recipe.cjs': recipe, 'stanchion.json': config });
  const [app] = createRequire(import.meta.url)(path.join(folder, 'recipe.cjs')).apps;
  const port = await freePair();
  const env = { ...app.env, PORT: port, TOKEN: 'a token', ...changes.env };
  return { folder, port, app: { ...app, ...changes, env }, errors: path.join(folder, 'app.err') };
}

const shapeOf = (mode) => ({ exec_mode: mode, instances: mode === 'cluster' ? 2 : 1 });
const scrape = (port) => until(() => bodyOf(port, '/metrics').catch(() => false));

async function learnAndEnforce({ packages, start, pm2 }, mode, script) {
  const metrics = await freePair();
  const config = { timeouts: enforcing.timeouts, telemetry: { prometheus: `127.0.0.1:${metrics}` } };
  const { folder, port, app, errors } = await prepare(preloadRecipe, config, { ...shapeOf(mode), script, time: true });
  fs.writeFileSync(path.join(folder, 'learn.json'), JSON.stringify({ apps: [app] }));
  const runtime = path.join(packages, 'node_modules/.bin/pm2-runtime');
  const learning = startStanchion(['learn', '--', runtime, 'learn.json'], {
    cwd: folder,
    env: privatePm2(),
    deadlineMs: 60_000,
  });
  try {
    await untilServing(port);
    assert.equal(await bodyOf(port, '/note'), 'a note');
  } finally {
    await learning.stop('SIGINT');
  }
  const { permissions } = JSON.parse(textOf(path.join(folder, 'stanchion.json')));
  assert.deepEqual(Object.keys(permissions.packages), ['notes'], learning.output.stderr);
  assert.deepEqual(permissions.packages.notes.read, ['./data']);
  assert.equal(permissions.unowned, undefined);

  await start(folder, [app]);
  await assertEnforced(port, errors);
  assert.match(textOf(errors), /^\d{4}-\S+: stanchion: denial/m);
  assert.doesNotMatch(textOf(errors), /stanchion: warning/);
  assert.notEqual(await bodyOf(port, '/variable'), 'a token');
  assert.equal(await bodyOf(port, '/detours'), '');
  const ports = mode === 'cluster' ? [metrics, metrics + 1] : [metrics];
  const scraped = (await Promise.all(ports.map(scrape))).join('');
  assert.equal(scraped.match(/^stanchion_timeouts_total\S* 1$/gm).length, 1);

  const output = path.join(folder, 'app.out');
  fs.renameSync(output, `${output}.1`);
  await pm2(['reloadLogs']);
  await until(async () => (await get(port, '/log')) && textOf(output).includes('a line of the app'));

  await pm2(['reload', 'app']);
  await untilServing(port);
  assert.equal(await bodyOf(port, '/secret'), 'EACCES');
  for (const each of ports) assert.doesNotMatch(await scrape(each), /^stanchion_timeouts_total\S* 1$/m);
  await get(port, '/quit').catch(() => {});
  await until(() => textOf(errors).includes('last-words.txt'));
}

/** The other ways to start: with pm2's monitor left on, by `--import`, with the app restricted, and by the command. */
async function enforceOtherwise({ start }, mode, changes, config = enforcing) {
  const { folder, port, app, errors } = await prepare(preloadRecipe, config, { ...shapeOf(mode), pmx: true });
  await start(folder, [{ ...app, ...changes(app) }]);
  await assertEnforced(port, errors);
  assert.match(textOf(errors), /STANCHION_PM2_MONITOR/);
  assert.equal(await bodyOf(port, '/detours'), '');
}

async function guardWithoutPolicy({ start }, mode) {
  const { folder, port, app } = await prepare(
    preloadRecipe,
    { timeouts: enforcing.timeouts },
    { ...shapeOf(mode), pmx: true },
  );
  await start(folder, [{ ...app, instances: 1 }]);
  const { body: pid } = await untilServing(port);
  assert.equal((await get(port, '/stall')).status, 503);
  assert.equal((await get(port, '/crash')).status, 500);
  assert.equal(await bodyOf(port, '/pid'), pid);
  assert.match(await bodyOf(port, '/detours'), /monitor/);
}

/** Workers that the app forks itself run pm2's container too, and their primary does answer. */
async function ownCluster({ start }) {
  const metrics = await freePort();
  const config = { ...enforcing, telemetry: { prometheus: `127.0.0.1:${metrics}` } };
  const { folder, port, app, errors } = await prepare(preloadRecipe, config, {
    ...shapeOf('fork'),
    script: 'primary.cjs',
  });
  const primary = "const cluster = require('node:cluster'); cluster.isPrimary ? cluster.fork() : require('./app.cjs');";
  fs.writeFileSync(path.join(folder, 'primary.cjs'), primary);
  await start(folder, [app]);
  await assertEnforced(port, errors);
  await until(async () => /^stanchion_timeouts_total\S* 1$/m.test(await scrape(metrics)));
}

async function warnOfWrongProcess({ packages }) {
  const command = path.join(packages, 'node_modules/.bin/pm2-runtime');
  const { stderr } = await stanchion(['run', command, '--version'], { cwd: appProject({}), env: privatePm2() });
  assert.match(stderr, /STANCHION_PM2_ITSELF/);
}

async function turnOff({ start }, mode) {
  const changes = { ...shapeOf(mode), env: { STANCHION_MODE: 'off' } };
  const { folder, port, app, errors } = await prepare(preloadRecipe, enforcing, changes);
  await start(folder, [app]);
  await untilServing(port);
  assert.equal(await bodyOf(port, '/secret'), 'a secret');
  assert.match(textOf(errors), /STANCHION_OFF/);
}

async function refuse({ start, pm2 }, recipe, config, changes, message) {
  const { folder, app, errors } = await prepare(recipe, config, changes);
  await start(folder, [app]);
  await until(() => message.test(textOf(errors)));
  const states = async () => JSON.parse(await pm2(['jlist'])).map(({ pm2_env: { status } }) => status);
  await until(async () => (await states()).every((status) => status !== 'online' && status !== 'launching'));
}

async function sandbox({ start, pm2 }) {
  const metrics = await freePair();
  const config = { ...sandboxConfig, telemetry: { prometheus: `127.0.0.1:${metrics}` } };
  const changes = { instances: 2, wait_ready: true, listen_timeout: 60_000, env: { OWN_PORTS: 1 } };
  const { folder, port, app, errors } = await prepare(sandboxRecipe, config, changes);
  await start(folder, [app]);
  await assertEnforced(port, errors);
  const pids = JSON.parse(await pm2(['jlist'])).map(({ pid }) => String(pid));
  for (const instance of [0, 1]) {
    assert.equal(await bodyOf(port + instance, '/pid'), pids[instance]);
    assert.equal(await bodyOf(port + instance, '/native'), '');
    await scrape(metrics + instance);
  }
  await pm2(['delete', 'app']);
  await start(folder, [{ ...app, args: 'run app.cjs', instances: 1 }]);
  assert.equal(await bodyOf(port, '/native'), 'a secret');
}

async function refuseDaemonForLearning({ packages }) {
  const command = path.join(packages, 'node_modules/.bin/pm2');
  const options = { cwd: appProject({}), env: { ...privatePm2(), PORT: await freePort() } };
  // This command starts no daemon, should the refusal ever fail.
  const { code, stderr } = await stanchion(['learn', '--', command, 'examples'], options);
  assert.equal(code, 2);
  assert.match(stderr, /Use pm2-runtime.*ERR_STANCHION_PM2/);
}

function* checks() {
  for (const mode of ['fork', 'cluster']) {
    for (const script of ['app.cjs', 'app.mjs'])
      yield [
        `${mode}: learn, enforce, logs, metrics and reload of ${script}`,
        (it) => learnAndEnforce(it, mode, script),
      ];
    const imported = (app) => ({ node_args: ['--import', app.node_args[1]] });
    yield [`${mode}: --import, with the app restricted`, (it) => enforceOtherwise(it, mode, imported, sandboxConfig)];
    const command = () => ({ node_args: [], script: 'node_modules/.bin/stanchion', args: 'run app.mjs' });
    yield [`${mode}: stanchion run as the script`, (it) => enforceOtherwise(it, mode, command)];
    yield [`${mode}: timeouts and crashes, with pm2's monitor`, (it) => guardWithoutPolicy(it, mode)];
    yield [`${mode}: mode off`, (it) => turnOff(it, mode)];
    yield [
      `${mode}: a mistake in the config`,
      (it) => refuse(it, preloadRecipe, { timeout: 1 }, shapeOf(mode), /ERR_STANCHION_CONFIG/),
    ];
  }
  yield ["fork: the app's own cluster", ownCluster];
  yield ['stanchion run pm2-runtime warns', warnOfWrongProcess];
  yield ['fork: the sandbox', sandbox];
  yield [
    'cluster: the sandbox is refused',
    (it) => refuse(it, sandboxRecipe, sandboxConfig, shapeOf('cluster'), /ERR_STANCHION_PM2/),
  ];
  yield ['learn refuses the daemon', refuseDaemonForLearning];
}

/** Gives `report` the name of each check, and the function that makes it. */
export function checkPm2(packages, report) {
  return withDaemon(packages, async (daemon) => {
    for (const [name, check] of checks()) {
      await report(name, () => check({ ...daemon, packages }));
      if (JSON.parse(await daemon.pm2(['jlist'])).length > 0) await daemon.pm2(['delete', 'all']);
    }
  });
}
