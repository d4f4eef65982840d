// Containers often set NODE_OPTIONS once, for every Node that starts in them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { cli, node, stanchion, start } from '../support/child.mjs';
import { project } from '../support/project.mjs';

const READER = `try { require('fs').readFileSync('secret'); console.log('read'); } catch ({ code }) { console.log(code); }`;
const files = {
  secret: '',
  'package.json': { scripts: { start: 'node app.js' } },
  'node_modules/reader/index.js': READER,
  'app.js': "require('reader')",
};
const closed = { 'stanchion.json': { permissions: { packages: {} } } };

for (const flag of ['--require', '--import']) {
  const env = { NODE_OPTIONS: `${flag} stanchion/register`, npm_config_update_notifier: 'false' };

  test(`with ${flag} there, npm is free and the program that it starts is bound`, async () => {
    const { stdout, stderr } = await start('npm', ['start', '--silent'], { cwd: project({ ...files, ...closed }), env })
      .done;
    assert.equal(stdout, 'EACCES\n', stderr);
  });

  test(`with ${flag} there, the flags of \`run\` still apply`, async () => {
    const cwd = project(files);
    const runs = await Promise.all(
      [[], ['--deny-read=secret']].map((flags) => stanchion(['run', ...flags, 'app.js'], { cwd, env })),
    );
    assert.deepEqual(
      runs.map(({ stdout }) => stdout),
      ['read\n', 'EACCES\n'],
    );
  });

  test(`with ${flag} there, \`learn\` widens a policy`, async () => {
    const cwd = project({ ...files, ...closed });
    await stanchion(['learn', 'app.js'], { cwd, env });
    assert.equal((await node(['app.js'], { cwd, env })).stdout, 'read\n');
  });
}

test('a preload that comes before Stanchion draws a warning', async () => {
  const cwd = project({ 'app.js': '', 'early.js': '' });
  const warns = async (run, args, NODE_OPTIONS) =>
    (await run([...args, 'app.js'], { cwd, env: { NODE_OPTIONS } })).stderr.includes('STANCHION_EARLIER_PRELOAD');
  const warned = await Promise.all([
    warns(stanchion, ['run'], '--require ./early.js'),
    warns(stanchion, ['run'], '--import=./early.js'),
    warns(node, ['--require', 'stanchion/register'], '-r ./early.js'),
    warns(node, ['--require', 'stanchion/register'], '--import ./early.js'),
    warns(stanchion, ['run'], '--require stanchion/register --require ./early.js'),
    warns(stanchion, ['run', '--require', './early.js'], '--no-deprecation'),
  ]);
  assert.deepEqual(warned, [true, true, true, false, false, false]);
});

test('flags that come too late draw a warning', async () => {
  const args = ['--require', 'stanchion/register', cli, 'run', '--deny-read=secret', 'app.js'];
  const { stdout, stderr } = await node(args, { cwd: project(files) });
  assert.equal(stdout, 'read\n');
  assert.match(stderr, /STANCHION_FLAGS_IGNORED/);
});
