// Runs the attacks that rely on signals under a stripped Node, and on arm64 under qemu.
// Usage, on x64 Linux after a build: node test/tasks/other-builds.mjs [ANOTHER_NODE...]
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { PLATFORMS, crossCargo } from '../../scripts/build/cross-tools.mjs';
import { nodeBinary } from '../../scripts/build/node-lines.mjs';
import { root, run } from '../../scripts/build/tools.mjs';
import { start } from '../support/child.mjs';
import { packageRoot, project } from '../support/project.mjs';

async function checkDoctor(name, node) {
  const selfTest = JSON.stringify(path.join(packageRoot, 'dist/budgets/time/tasks/self-test.js'));
  const script = `require(${selfTest}).selfTest().then((checks) => console.log(JSON.stringify(checks)))`;
  const checks = JSON.parse((await start(node, ['-e', script]).done).stdout);
  assert.deepEqual(
    checks.filter(({ status }) => status === 'failed'),
    [],
    name,
  );
  console.log(`ok ${name}: ${checks.filter(({ status }) => status === 'covered').length} protections`);
}

/** Task timeouts alone, since the callback watchdog has a build of its own. */
const ON_ARM64 = `
const fs = require('node:fs');
const settings = require('./dist/config/settings.js').readSettings({ STANCHION_TASK_TIMEOUT: '200ms' });
require('./dist/config/active.js').activate(settings);
require('./dist/budgets/time/tasks/install.js').installTaskTimeouts(settings);
const { native } = require('./dist/budgets/time/tasks/native.js');
native.enter(100);
try {
  fs.openSync('first');
} catch (error) {
  console.log(error.code, native.leave(0));
}
fs.read(fs.openSync('second', 'r+'), async (error) => {
  while (native.stuckThreads()[0] > 0) await new Promise((resolve) => setTimeout(resolve, 10));
  console.log(error.code, fs.statSync('first').isFIFO());
});`;

async function checkArm64() {
  const cwd = project({ 'main.cjs': ON_ARM64 });
  for (const part of ['package.json', 'dist'])
    fs.cpSync(path.join(packageRoot, part), path.join(cwd, part), { recursive: true });
  const platform = PLATFORMS.find(({ name }) => name === 'linux-arm64');
  const crate = path.join(root, 'native/crates/tasks');
  run('cargo', [...crossCargo(platform), '--release', '--locked', '--quiet'], { cwd: crate });
  const built = path.join(
    process.env.CARGO_TARGET_DIR ?? path.join(crate, 'target'),
    platform.rust,
    'release/libtasks.so',
  );
  fs.cpSync(built, path.join(cwd, 'prebuilds/linux-arm64/tasks.node'));
  run('mkfifo', ['first', 'second'], { cwd });
  const args = ['-L', '/usr/aarch64-linux-gnu', nodeBinary('24', 'arm64'), 'main.cjs'];
  const { stdout, stderr, code } = await start('qemu-aarch64', args, { cwd, deadlineMs: 90_000 }).done;
  assert.deepEqual({ stdout, code }, { stdout: 'ECANCELED 1\nERR_STANCHION_TIMEOUT true\n', code: 0 }, stderr);
  console.log('ok arm64: a blocked open and a blocked read were freed');
}

const stripped = path.join(project(), 'node');
run('strip', ['-o', stripped, nodeBinary('24')]);
await checkDoctor('a stripped Node', stripped);
for (const node of process.argv.slice(2)) await checkDoctor(node, node);
await checkArm64();
