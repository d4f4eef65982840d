// A program that shows whether anything was done to it, and the ways to start it under Stanchion.
import { cli } from '../support/child.mjs';

/** Denies the package `reader` its file. */
export const STRICT = { permissions: { packages: {} } };

/** Five threads each print whether `reader` can read, and what checkpoints and wrappers would have changed. */
export const FAMILY = {
  secret: '',
  'node_modules/reader/index.js': "module.exports = () => require('fs').readFileSync(__dirname + '/../../secret');",
  'report.js': `const fs = require('fs');
    let outcome = 'read';
    try { require('reader')(); } catch (error) { outcome = error.code; }
    const functions = [fs.readFileSync, JSON.parse, process._kill, process.emit, require('module').prototype._compile];
    const signs = [...functions.map((one) => String(one).length), Reflect.ownKeys(Boolean.prototype).length];
    fs.writeSync(1, [process.argv[2] ?? 'main', outcome, ...signs].join(' ') + '\\n');`,
  'app.js': `const { fork, spawn } = require('child_process'), { once } = require('events'), { Worker } = require('worker_threads');
    const report = require.resolve('./report.js');
    require(report);
    (async () => {
      await once(new Worker(report, { argv: ['worker'] }), 'exit');
      await once(new Worker(report, { argv: ['bare-worker'], env: {} }), 'exit');
      await once(fork(report, ['bare-fork'], { env: {} }), 'exit');
      await once(spawn(process.execPath, [report, 'child'], { cwd: 'elsewhere', stdio: 'inherit' }), 'exit');
    })();`,
  'elsewhere/stanchion.json': STRICT,
};

/** Node's arguments, and the variables. */
export const WAYS_TO_START = {
  run: [[cli, 'run', 'app.js'], {}],
  "run with a flag of Node's": [[cli, 'run', '--no-deprecation', 'app.js'], {}],
  '--require': [['--require', 'stanchion/register', 'app.js'], {}],
  '--import': [['--import', 'stanchion/register', 'app.js'], {}],
  NODE_OPTIONS: [['app.js'], { NODE_OPTIONS: '--require stanchion/register' }],
  'run under NODE_OPTIONS': [[cli, 'run', 'app.js'], { NODE_OPTIONS: '--import stanchion/register' }],
};
