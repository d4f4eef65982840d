// Real Node lines that a release has no binary for, and this Node passing for one on macOS and on Windows.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { nodeBinary } from '../../scripts/build/node-lines.mjs';
import { cli, start } from '../support/child.mjs';
import { notApplicable } from '../support/needs.mjs';
import { packageRoot, project } from '../support/project.mjs';
import { FAMILY, STRICT, WAYS_TO_START } from './untouched.mjs';

const REFUSAL =
  /^stanchion: .*no binary for Node \d.*support Node 20\.19\+, 22\.12\+, 24 and 26 on Linux.*STANCHION_MODE=off\. \[ERR_STANCHION_NO_BINARY\]\n$/;
const ONE_LINE = {
  off: /^stanchion: warning: The mode is off.*\[STANCHION_OFF\]\n$/,
  audit: /^stanchion: warning: .*nothing audited.*\[STANCHION_NO_BINARY\]\n$/,
};

const LIBRARY_USER = `import { TimeoutError, remainingTime, runWithTimeout, withoutTimeout } from 'stanchion';
  import 'stanchion/operations';
  import 'stanchion/policies';
  const attempt = (ms) => { try { return runWithTimeout(remainingTime, ms); } catch (error) { return error.code; } };
  console.log(TimeoutError.name, withoutTimeout(() => 'lifted'), attempt(50), attempt(50), attempt(-1));`;

const cwd = project({
  ...FAMILY,
  'stanchion.json': { ...STRICT, timeouts: { routes: { 'PURGE /cache': '1s' } } },
  'library.mjs': LIBRARY_USER,
  'flags.js': `process.stdin.pipe(process.stdout); console.log(typeof gc, process.argv.slice(2)); process.exitCode = 7;`,
  'waits.js': `process.on('SIGINT', () => process.exit(3)); setInterval(() => console.log('up'), 20);`,
  'echo.js': `process.on('message', (message) => process.send({ echo: message }));`,
  'darwin.js': `Object.defineProperty(process, 'platform', { value: 'darwin' });`,
  'win32.js': `Object.defineProperty(process, 'platform', { value: 'win32' });`,
});

/** A checkout that was built under one of these lines has its binary, and then there is nothing to test. */
const wasBuiltFor = (line) =>
  fs
    .readdirSync(path.join(packageRoot, 'prebuilds'), { recursive: true })
    .some((file) => file.endsWith(`interrupt-${line}.node`));

const HOSTS = [
  ...['18', '21', '23', '25'].map((line) => ({ name: `Node ${line}`, binary: nodeBinary(line), line })),
  ...['darwin', 'win32'].map((name) => ({ name, binary: process.execPath, disguise: path.join(cwd, `${name}.js`) })),
];

for (const { name, binary, line, disguise } of HOSTS) {
  const begin = (args, { NODE_OPTIONS = '', ...env } = {}, input = undefined) => {
    const options = disguise ? `--require ${disguise} ${NODE_OPTIONS}` : NODE_OPTIONS;
    return start(binary, args, { cwd, input, env: { ...env, NODE_OPTIONS: options } });
  };
  const run = (...args) => begin(...args).done;
  const OFF = ['run', '--mode', 'off'];

  describe(name, notApplicable(wasBuiltFor(line), 'this checkout has a binary for that Node.'), () => {
    test('enforcing refuses in one message, and runs nothing', async () => {
      const commands = [['run', '--sandbox'], ['learn']].map((words) => [[cli, ...words, 'app.js'], {}]);
      for (const [args, env] of [...Object.values(WAYS_TO_START), ...commands]) {
        const { code, stdout, stderr } = await run(args, env);
        assert.deepEqual([code, stdout], [2, ''], `${args}: ${stderr}`);
        assert.match(stderr, REFUSAL);
      }
    });

    test('off and audit say so in one line, and run the program untouched', async () => {
      const plain = await run(['app.js']);
      const { run: command, NODE_OPTIONS: variable, '--import': flag } = WAYS_TO_START;
      for (const [mode, [args, env]] of [
        ['off', command],
        ['off', flag],
        ['audit', command],
        ['audit', variable],
      ]) {
        const { code, stdout, stderr } = await run(args, { ...env, STANCHION_MODE: mode });
        assert.deepEqual([code, stdout], [0, plain.stdout], `${mode} ${args}: ${stderr}`);
        assert.match(stderr, ONE_LINE[mode]);
      }
    });

    test("Node's flags apply, and the program keeps its arguments, stdio, exit code and signals", async () => {
      const { code, stdout } = await run([cli, ...OFF, '--expose-gc', 'flags.js', '--theirs'], {}, 'piped');
      assert.deepEqual([code, stdout], [7, "function [ '--theirs' ]\npiped"]);
      const ending = async (signal) => {
        const program = begin([cli, ...OFF, '--title', 'named', 'waits.js']);
        await program.waitFor(/up/);
        const ended = await program.stop(signal);
        return ended.code ?? ended.signal;
      };
      assert.deepEqual(await Promise.all([ending('SIGINT'), ending('SIGTERM')]), [3, 'SIGTERM']);
    });

    test('runWithTimeout refuses, or says that it sets no limit', async () => {
      const [alone, off] = await Promise.all([run(['library.mjs']), run([cli, ...OFF, 'library.mjs'])]);
      const printed = (result) => `TimeoutError lifted ${result} ${result} ERR_STANCHION_INVALID_ARGUMENT\n`;
      assert.equal(alone.stdout, printed('ERR_STANCHION_NO_BINARY'), alone.stderr);
      assert.equal(off.stdout, printed('Infinity'), off.stderr);
      assert.equal(off.stderr.match(/STANCHION_NO_LIMIT/g).length, 1);
    });

    test('doctor names the cause and fails', async () => {
      const { code, stdout } = await run([cli, 'doctor']);
      assert.equal(code, 1);
      assert.match(stdout, /FAILED +Timeouts and permissions: .*no binary/);
    });
  });
}

test('a process manager can talk to a program that runs as a child, and let it go', async () => {
  const args = ['run', '--mode', 'off', '--no-warnings', 'echo.js'];
  const child = fork(cli, args, { cwd, execPath: nodeBinary('21'), execArgv: [], silent: true, timeout: 20_000 });
  child.send('hello');
  assert.deepEqual((await once(child, 'message'))[0], { echo: 'hello' });
  child.disconnect();
  assert.deepEqual(await once(child, 'exit'), [0, null]);
});

test('a binary that does not load refuses, and does not stop an audit', async () => {
  const copy = path.join(project(), 'copy');
  fs.cpSync(path.join(packageRoot, 'dist'), path.join(copy, 'dist'), { recursive: true });
  const folder = path.join(copy, 'prebuilds', `linux-${process.arch}`);
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(path.join(folder, `interrupt-${Number.parseInt(process.versions.node)}.node`), 'not a library');
  const options = {
    cwd: project({ 'app.js': 'console.log(1)' }),
    env: { NODE_PATH: `${packageRoot}/node_modules:${packageRoot}/..` },
  };
  const run = (mode) =>
    start(process.execPath, [`${copy}/dist/cli/main.js`, 'run', '--mode', mode, 'app.js'], options).done;
  const [enforced, audited] = await Promise.all([run('enforce'), run('audit')]);
  assert.deepEqual([enforced.code, enforced.stdout, audited.code, audited.stdout], [2, '', 0, '1\n']);
  assert.match(enforced.stderr, /STANCHION_MODE=off.*ERR_STANCHION_NO_BINARY/);
  assert.match(audited.stderr, ONE_LINE.audit);
});
