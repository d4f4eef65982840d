import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { node } from '../support/child.mjs';
import { needs } from '../support/needs.mjs';
import { packageRoot, project } from '../support/project.mjs';
import { TIMEOUT, preload, resultOf, runProgram } from './program.mjs';

test("doctor's task checks pass", async () => {
  const script = `require(${JSON.stringify(path.join(packageRoot, 'dist/budgets/time/tasks/self-test.js'))}).selfTest().then((checks) => console.log(JSON.stringify(checks)))`;
  const checks = JSON.parse((await node(['-e', script])).stdout);
  assert.deepEqual(
    checks.filter(({ status }) => status === 'failed'),
    [],
  );
  assert.ok(checks.filter(({ status }) => status === 'covered').length >= 7);
});

test('where no helper can start, a long call warns and still gives its result', async () => {
  const cwd = project({
    'early.cjs': "process.execPath = '/missing/node';",
    'main.cjs':
      "require('node:crypto').pbkdf2('p', 's', 2e5, 8, 'sha1', (error, key) => console.log(error, key.length));",
  });
  const { stdout, stderr } = await node(['--require', './early.cjs', ...preload, 'main.cjs'], {
    cwd,
    env: { STANCHION_TASK_TIMEOUT: '50ms' },
  });
  assert.equal(stdout, 'null 8\n');
  assert.match(stderr, /Long crypto and compression calls have no timeouts/);
});

test('a helper that is killed from outside fails its call with a coded error', async () => {
  const code = await resultOf(
    async () => {
      const call = outcome(() => promisify(require('node:crypto').pbkdf2)('p', 's', 2e9, 32, 'sha256'));
      await sleep(100);
      const isOurs = (pid) => fs.readFileSync(`/proc/${pid}/status`, 'utf8').includes(`PPid:\t${process.pid}\n`);
      for (const pid of fs.readdirSync('/proc'))
        await outcome(() => /^\d/.test(pid) && isOurs(pid) && process.kill(Number(pid), 'SIGKILL'));
      return call;
    },
    { timeouts: { task: '20s' } },
  );
  assert.equal(code, 'ERR_STANCHION_HELPER');
});

test('a program that listens for SIGURG keeps its timeouts, and hears nothing', async () => {
  const result = await resultOf(async () => {
    let heard = 0;
    process.on('SIGURG', () => heard++);
    return [await outcome(() => fs.promises.readFile(fifo('slow'))), heard];
  });
  assert.deepEqual(result, [TIMEOUT, 0]);
});

test('a program that drops its privileges keeps its timeouts', needs('root'), async () => {
  // Such a process may no longer read /proc/self/task/*/syscall. It loads Stanchion's lazy files first.
  const result = await resultOf(async () => {
    fifo('first', 'second');
    await outcome(() => fs.promises.readFile('first'));
    fs.chmodSync('.', 0o755);
    process.setuid(65534);
    return outcome(() => fs.promises.readFile('second'));
  });
  assert.equal(result, TIMEOUT);
});

test('no deprecation warning comes from the wrappers', async () => {
  const { stderr } = await runProgram(() => ['dns', 'zlib', 'crypto'].map(require).length, {
    flags: ['--pending-deprecation'],
  });
  assert.doesNotMatch(stderr, /DEP0111/);
});

test('timeouts work with permissions on, and the package needs no grant for the helper', async () => {
  const result = await resultOf(
    async () => {
      fs.mkdirSync('node_modules/dependency');
      fs.writeFileSync(
        'node_modules/dependency/index.js',
        `exports.read = (name) => require('node:fs').promises.readFile(name);
         exports.hash = () => new Promise((_, reject) => require('node:crypto').pbkdf2('p', 's', 2e9, 32, 'sha256', reject));`,
      );
      fifo('allowed', 'secret');
      const { read, hash } = require('dependency');
      return [await outcome(() => read('allowed')), await outcome(() => read('secret')), await outcome(hash)];
    },
    { config: { permissions: { packages: { dependency: { read: ['./allowed'] } } } } },
  );
  assert.deepEqual(result, [TIMEOUT, 'EACCES', TIMEOUT]);
});
