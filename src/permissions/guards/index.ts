// Installs the guards: the wrappers that have the Judge approve a call before Node makes it. They wrap the real
// functions, so they hold however a function is reached.
//
// What every program can reach without loading a module is guarded at start-up. Every other built-in is guarded as it
// first loads, so a program pays only for those that it uses. A function that no guard wraps is open to all, so
// test/permissions/builtins.test.mjs fails when Node exports one that nobody has classified.
import { whenBuiltinLoads } from '../../host/builtins.js';
import { wrapBuiltins } from '../../host/wrap.js';
import type { ProcessFlags } from '../judge/judge.js';
import type { PolicySection } from '../judge/principals.js';
import { guardClocks } from './clocks.js';
import { guardGeneratedCode } from './code.js';
import { guardEnvironment } from './env.js';
import { guardFetch } from './fetch.js';
import { guardFiles } from './fs.js';
import { guardModules } from './modules.js';
import { guardProcess } from './process.js';

/** Built-ins that many programs never load, and the file and function that guard each. */
const ON_DEMAND: [builtin: string, file: string, guard: string][] = [
  ['net', './net.js', 'guardNet'],
  ['http', './net.js', 'guardAgent'],
  ['https', './net.js', 'guardAgent'],
  ['dgram', './datagrams.js', 'guardDatagrams'],
  ['dns', './dns.js', 'guardDns'],
  ['dns/promises', './dns.js', 'guardDnsPromises'],
  ['child_process', './run.js', 'guardChildProcesses'],
  ['worker_threads', './workers.js', 'guardWorkers'],
  ['os', './system.js', 'guardOs'],
  ['tls', './system.js', 'guardCertificates'],
  ['v8', './system.js', 'guardV8'],
  ['inspector', './system.js', 'guardInspector'],
  ['inspector/promises', './system.js', 'guardInspector'],
  ['trace_events', './system.js', 'guardTracing'],
  ['test', './system.js', 'guardTestRunner'],
  ['repl', './system.js', 'guardRepl'],
  ['crypto', './native-code.js', 'guardCrypto'],
  ['wasi', './native-code.js', 'guardWasi'],
  ['ffi', './native-code.js', 'guardFfi'],
  ['sqlite', './sqlite.js', 'guardSqlite'],
];

export function installGuards(policy: PolicySection | undefined, flags: ProcessFlags | undefined): void {
  const holders = [flags, policy?.app, policy?.unowned, ...(policy?.packages?.values() ?? [])];
  wrapBuiltins(() => {
    guardModules();
    guardFiles();
    guardProcess();
    guardFetch();
    guardClocks();
    guardGeneratedCode(policy !== undefined);
    guardEnvironment(holders.some((grants) => grants?.deny?.env));
    for (const [builtin, file, guard] of ON_DEMAND) {
      whenBuiltinLoads(builtin, (exports) => require(file)[guard](exports));
    }
  });
}
