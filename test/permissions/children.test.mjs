import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { packageRoot, project } from '../support/project.mjs';
import { policy, runApp } from './support.mjs';

const REPORT = `const outcome = (read) => { try { read(); return 'ok'; } catch (error) { return error.package ?? error.code; } };
  const result = [outcome(() => require('fs').readFileSync(ROOT + '/secret')), outcome(require(ROOT + '/node_modules/reader'))].join();
  const { parentPort } = require('worker_threads');
  if (parentPort) parentPort.postMessage(result); else console.log(result);`;

const STARTER = `const { execFile, exec, execFileSync, fork } = require('child_process'), { once } = require('events'), { Worker, SHARE_ENV } = require('worker_threads');
  const source = 'const ROOT = ' + JSON.stringify(process.cwd()) + ';' + ${JSON.stringify(REPORT)};
  const script = process.cwd() + '/report.js', loose = process.cwd() + '/loose/stanchion.json';
  const output = async (child) => String((await once(child.stdout, 'data'))[0]).trim();
  const thread = async (...args) => (await once(new Worker(...args), 'message'))[0];
  const shedding = { STANCHION_CONFIG: loose, STANCHION_MODE: 'audit', STANCHION_LINEAGE: '', NODE_OPTIONS: '' };
  const ways = {
    fork: () => output(fork(script, { silent: true, execArgv: [], env: {} })),
    shell: () => output(exec('"' + process.execPath + '" ' + script, { cwd: '/' })),
    worker: () => thread(script, { env: {}, execArgv: [] }),
    evalWorker: () => thread(source, { eval: true, env: SHARE_ENV }),
  };
  const escapes = {
    variables: () => String(execFileSync(process.execPath, ['-e', source], { env: shedding })).trim(),
    launcher: () => output(execFile(process.execPath, [${JSON.stringify(path.join(packageRoot, 'dist/cli/main.js'))}, 'run', '--config', loose, script])),
    workerVariables: () => thread(script, { env: shedding }),
    modeOff: () => output(execFile(process.execPath, [${JSON.stringify(path.join(packageRoot, 'dist/cli/main.js'))}, 'run', '--mode', 'off', '--no-warnings', script], { env: { STANCHION_MODE: 'off' } })),
    inheritedMode: () => (require('worker_threads').setEnvironmentData('stanchion unprotected', 'off'), thread(script)),
    ownVariables: () => {
      for (const name in shedding) try { process.env[name] = shedding[name]; } catch {}
      return thread(script);
    },
  };
  module.exports = async (triesToEscape) => {
    const results = {};
    for (const [name, way] of Object.entries({ ...ways, ...(triesToEscape && escapes) })) results[name] = await way();
    return results;
  };`;

const family = (app, config) =>
  project({
    secret: '',
    ...(config && { 'stanchion.json': config }),
    'loose/stanchion.json': {},
    'report.js': `const ROOT = __dirname; ${REPORT}`,
    'starter.js': STARTER,
    'node_modules/starter/index.js': STARTER,
    'node_modules/reader/index.js': "module.exports = () => require('fs').readFileSync(__dirname + '/../../secret');",
    'app.js': `${app}.then((results) => console.log(JSON.stringify(results)));`,
  });
const each = (results, expected, count) =>
  assert.deepEqual(
    results,
    Object.fromEntries(
      Object.keys(results)
        .slice(0, count)
        .map((name) => [name, expected]),
    ),
  );

test("in the app's children and Workers, the app stays free and packages stay bound", async () => {
  each(await runApp(family("require('./starter.js')()", policy({}))), 'ok,reader', 4);
});

test('what a package starts acts as that package, whatever variables and flags it is given', async () => {
  const starter = { run: ['node'], worker: true, eval: true, env: true };
  each(await runApp(family("require('starter')(true)", policy({ starter }))), 'starter,reader', 10);
});

test('flags reach children and Workers', async () => {
  each(await runApp(family("require('./starter.js')()"), ['--deny-read=secret']), 'app,reader', 4);
});
