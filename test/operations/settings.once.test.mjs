import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { node, stanchion } from '../support/child.mjs';
import { packageRoot, project } from '../support/project.mjs';
import { internal } from './support/product.mjs';

const { parseConfig } = internal('config/file');
const APP = `require('http').createServer().listen(0, '127.0.0.1').unref(); setTimeout(() => console.log('ran'), 50);`;

test('a mistake in the config names its key and the remedy', () => {
  const cases = [
    [{ offenders: { strikes: 0 } }, /offenders\.strikes must be a whole number from 1/],
    [{ offenders: { ban: 600 } }, /offenders\.ban is not a duration/],
    [{ offenders: { store: 'localhost:6379' } }, /offenders\.store must be a URL/],
    [{ offenders: { store: 'redis://:SECRET#@host' } }, /^(?!.*SECRET).*Percent-encode/],
    [{ offenders: { store: {} } }, /must name a variable/],
    [{ offenders: { trustedProxies: ['0.0.0.0/0'] } }, /would let any client get another banned/],
    [{ offenders: { trustedProxies: ['10.0.0.0/33'] } }, /trustedProxies\[0\] must be an IP address or a range/],
    [{ offenders: { exempt: ['localhost'] } }, /exempt\[0\] must be an IP address/],
    [{ timeouts: { routes: { upload: '1s' } } }, /"upload"\. Write a path/],
    [{ timeouts: { routes: { 'PSOT /a': '1s' } } }, /Did you mean "POST"/],
    [{ timeouts: { routes: { '/a?b': '1s' } } }, /Only the path is matched/],
    [{ timeouts: { routes: { '/a/*/b': '1s' } } }, /end with \/\*/],
    [{ timeouts: { routes: { '/a/{id}': '1s' } } }, /Write :name/],
    [{ timeouts: { packages: { 'marked@4': '1s' } } }, /no version, path or wildcard/],
    [{ telemetry: { prometheus: '9464' } }, /must be host:port/],
  ];
  for (const [config, message] of cases) {
    assert.throws(() => parseConfig(JSON.stringify(config), '/stanchion.json'), {
      code: 'ERR_STANCHION_CONFIG',
      message,
    });
  }
});

test('a store variable or key module that cannot work stops the start', async () => {
  const cases = [
    [{ store: { env: 'NO_SUCH_VARIABLE' } }, /NO_SUCH_VARIABLE.*is not set.*ERR_STANCHION_STORE/],
    [{ key: './missing.js' }, /missing\.js does not exist.*ERR_STANCHION_OFFENDER_KEY/],
    [{ key: './empty.js' }, /empty\.js exports no function.*ERR_STANCHION_OFFENDER_KEY/],
    [{ key: './broken.js' }, /broken\.js failed to load: SyntaxError.*ERR_STANCHION_OFFENDER_KEY/],
  ];
  for (const [offenders, message] of cases) {
    const cwd = project({ 'stanchion.json': { offenders }, 'app.cjs': APP, 'empty.js': '', 'broken.js': '}' });
    const { code, stdout, stderr } = await stanchion(['run', 'app.cjs'], { cwd });
    assert.equal(code, 2);
    assert.equal(stdout, '');
    assert.match(stderr, message);
    assert.match(stderr, /^stanchion: .*\]\n$/, 'one line, and no stack');
  }
});

test('a missing peer dependency is an error at start-up', async () => {
  const cwd = project({ 'app.cjs': APP });
  // A copy, since the peers are within reach of the checkout.
  const copy = path.join(cwd, 'copy');
  for (const name of ['dist', 'prebuilds', 'package.json'])
    fs.cpSync(path.join(packageRoot, name), path.join(copy, name), { recursive: true });
  const parser = path.resolve(import.meta.dirname, '../../node_modules/jsonc-parser');
  fs.symlinkSync(parser, path.join(cwd, 'node_modules/jsonc-parser'));
  for (const [config, peer] of [
    [{ offenders: { store: 'redis://127.0.0.1:1' } }, 'ioredis'],
    [{ telemetry: { openTelemetry: true } }, '@opentelemetry/api'],
  ]) {
    fs.writeFileSync(path.join(cwd, 'stanchion.json'), JSON.stringify(config));
    const { code, stdout, stderr } = await node([path.join(copy, 'dist/cli/main.js'), 'run', 'app.cjs'], { cwd });
    assert.deepEqual([code, stdout], [2, '']);
    assert.match(stderr, new RegExp(`npm install ${peer}.*ERR_STANCHION_PEER_MISSING`));
  }
});

test('bans that can never happen are pointed out', async () => {
  const cwd = project({
    'stanchion.json': {
      offenders: {},
      timeouts: { callback: 'off', task: 'off' },
      crashes: 'exit',
      memory: { limit: 'off' },
    },
    'app.cjs': APP,
  });
  assert.match((await stanchion(['run', 'app.cjs'], { cwd })).stderr, /STANCHION_NO_STRIKES/);
});

test('without the preload, the library says what it cannot do', () => {
  const { listBans, setOffenderKey, unban } = internal('operations/index');
  assert.deepEqual(listBans(), []);
  assert.throws(() => unban('192.0.2.1'), { code: 'ERR_STANCHION_UNBAN', message: /keeps no bans/ });
  assert.throws(() => setOffenderKey('user'), { code: 'ERR_STANCHION_OFFENDER_KEY' });
});
