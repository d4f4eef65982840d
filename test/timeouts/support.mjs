import assert from 'node:assert/strict';
import path from 'node:path';
import { burnBy } from '../support/burn.mjs';
import { cli, node, startNode } from '../support/child.mjs';
import { project, readEvents } from '../support/project.mjs';

export const packages = path.join(import.meta.dirname, 'packages');
export const fixture = (name) => path.join(import.meta.dirname, 'fixtures', name);
export const nodeLine = Number.parseInt(process.versions.node);

/** Source text for test programs. `burn` uses CPU time, so a busy machine cannot shorten it. */
export const HELPERS = `
  const cpuMs = () => process.getBuiltinModule('fs').readFileSync('/proc/thread-self/schedstat', 'latin1').split(' ')[0] / 1e6;
  const burn = ${burnBy('(process.cpuUsage(), cpuMs())')};
  const spin = () => { for (;;); };
  const redos = () => /^(x+)+$/.test('x'.repeat(50) + '?');
  const outcome = (work) => { try { work(); return 'finished'; } catch (error) { return error.name; } };
  const say = (value) => console.log(JSON.stringify(value));
`;

const isNodeFlag = (flag) => flag.startsWith('--max-old-space-size=');

/** `from` is the folder whose packages the program can load. */
function launch(files, { flags = ['--timeout', '60ms'], plain = false, from = packages, ...options } = {}) {
  const all = typeof files === 'string' ? { 'app.cjs': HELPERS + files } : files;
  const cwd = project(all, { packages: from });
  const entry = Object.keys(all)[0];
  const log = path.join(cwd, 'events.jsonl');
  const program = startNode(
    plain ? [...flags.filter(isNodeFlag), entry] : [cli, 'run', '--log', log, ...flags, entry],
    { cwd, ...options },
  );
  return { ...program, cwd, events: (type) => readEvents(log).filter((event) => event.type === type) };
}

/** Runs a program, given as source or as files with the entry first, to its end. */
export async function run(files, options) {
  const program = launch(files, options);
  return { ...program, ...(await program.done) };
}

/** Runs a program that must succeed, and gives what it passed to `say`. */
export async function said(files, options) {
  const { code, signal, stdout, stderr } = await run(files, options);
  assert.deepEqual({ code, signal }, { code: 0, signal: null }, stdout + stderr);
  return stdout.trim().split('\n').map(JSON.parse);
}

/** Starts a server that prints `port N`, and stops it when the test ends. */
export async function serve(t, files, options) {
  const server = launch(files, options);
  t.after(() => server.stop());
  const [, port] = await server.waitFor(/port (\d+)/);
  const get = (route, init) =>
    fetch(`http://127.0.0.1:${port}${route}`, { signal: AbortSignal.timeout(20_000), ...init });
  return { ...server, port: Number(port), get };
}

/** Shows that plain Node is still inside the stall after it began. */
export async function assertStallsOnPlainNode(prepare, stall) {
  const source = `${HELPERS}${prepare}; console.log('began'); setTimeout(() => process.exit(), 20); ${stall}`;
  const program = launch({ 'app.cjs': source }, { plain: true });
  await program.waitFor(/began/);
  await new Promise((resolve) => setTimeout(resolve, 250));
  assert.equal((await program.stop()).signal, 'SIGKILL');
}

export { launch, node };
