import assert from 'node:assert/strict';
import path from 'node:path';
import { startNode } from '../support/child.mjs';
import { packageRoot, project, readEvents } from '../support/project.mjs';

export const preload = ['--require', path.join(packageRoot, 'dist/register.js')];

/** What every program may use. `outcome` gives a call's error code, refusal or value. */
const PRELUDE = `
const fs = require('node:fs');
const { execFileSync, spawn } = require('node:child_process');
const { setTimeout: sleep } = require('node:timers/promises');
const { promisify } = require('node:util');
const stanchion = require('stanchion');
const { STAGE_BACKING: backing, STAGE_MOUNT: mount } = process.env;
const fifo = (...names) => (stanchion.withoutTimeout(() => execFileSync('mkfifo', names)), names[0]);
const outcome = async (call) => { try { return await call(); } catch (error) { return error.refused ?? error.code; } };
const release = () => process.kill(Number(process.env.STAGE_SERVER), 'SIGUSR1');
// Node and the event log each open one file of their own at some point.
const openFiles = () => fs.readdirSync('/proc/self/fd').flatMap((fd) => {
  try { return fs.readlinkSync('/proc/self/fd/' + fd); } catch { return []; }
}).filter((name) => name !== '/dev/null' && !name.endsWith('events.jsonl') && !name.startsWith('/proc/'));
const openFds = () => openFiles().length;
const threads = (name) => fs.readdirSync('/proc/self/task').filter((id) => {
  try { return fs.readFileSync('/proc/self/task/' + id + '/comm', 'utf8').startsWith(name); } catch { return false; }
}).length;
const until = async (condition) => {
  for (const started = Date.now(); !(await condition()); await sleep(10)) {
    if (Date.now() - started > 15000) throw (mount && release(), new Error('never true: ' + condition + openFiles()));
  }
};
const nextCallback = () => new Promise(setImmediate);
`;

/** Starts `main`, a function that is sent as text, in a process of its own. Its result is printed as JSON. */
export function startProgram(main, { timeouts, config, guarded = true, stage, flags = [], input, ...options } = {}) {
  const call = `(${main})(${JSON.stringify(input) ?? ''})`;
  const cwd = project({
    'stanchion.json': { log: 'events.jsonl', timeouts: { callback: '5s', task: '100ms', ...timeouts }, ...config },
    'main.cjs': `${PRELUDE}setImmediate(async () => console.log(JSON.stringify(await ${call})));`,
  });
  const run = (stage?.startNode ?? startNode)([...flags, ...(guarded ? preload : []), 'main.cjs'], { cwd, ...options });
  return { ...run, cwd, events: () => readEvents(path.join(cwd, 'events.jsonl')) };
}

/** Runs `main` to its end, which must be a clean exit. */
export async function runProgram(main, options) {
  const run = startProgram(main, options);
  const { code, hung, stdout, stderr } = await run.done;
  assert.deepEqual({ code, hung }, { code: 0, hung: false }, `${stdout}${stderr.slice(-3000)}`);
  assert.notEqual(stdout, '', stderr.slice(-3000));
  return { result: JSON.parse(stdout), stderr, events: run.events() };
}

export const resultOf = async (main, options) => (await runProgram(main, options)).result;
export const TIMEOUT = 'ERR_STANCHION_TIMEOUT';
