import { whenBuiltinLoads } from '../../host/builtins.js';
import { interceptMany } from '../../host/intercept.js';
import type { ProcessFlags } from '../core/judge.js';
import type { PolicySection } from '../core/principals.js';
import { guardClocks } from './clocks.js';
import { guardGeneratedCode } from './code.js';
import { guardEnvironment } from './env.js';
import { guardFetch } from './fetch.js';
import { guardFiles } from './fs.js';
import { guardModules } from './modules.js';
import { guardProcess } from './process.js';

/** Built-ins that many programs never load, and the file and function that guard each. */
const ON_DEMAND: [builtin: string, file: string, guard: string][] = [
  ['net', 'net', 'guardNet'],
  ['http', 'net', 'guardAgent'],
  ['https', 'net', 'guardAgent'],
  ['dgram', 'datagrams', 'guardDatagrams'],
  ['dns', 'dns', 'guardDns'],
  ['dns/promises', 'dns', 'guardDnsPromises'],
  ['child_process', 'run', 'guardChildProcesses'],
  ['worker_threads', 'workers', 'guardWorkers'],
  ['os', 'system', 'guardOs'],
  ['v8', 'system', 'guardV8'],
  ['inspector', 'system', 'guardInspector'],
  ['inspector/promises', 'system', 'guardInspector'],
  ['trace_events', 'system', 'guardTracing'],
  ['test', 'system', 'guardTestRunner'],
  ['repl', 'system', 'guardRepl'],
  ['crypto', 'native-code', 'guardCrypto'],
  ['wasi', 'native-code', 'guardWasi'],
  ['ffi', 'native-code', 'guardFfi'],
  ['sqlite', 'sqlite', 'guardSqlite'],
];

export function installGuards(policy: PolicySection | undefined, flags: ProcessFlags | undefined): void {
  const holders = [flags, policy?.app, policy?.unowned, ...(policy?.packages?.values() ?? [])];
  interceptMany(() => {
    guardModules();
    guardFiles();
    guardProcess();
    guardFetch();
    guardClocks();
    guardGeneratedCode(policy !== undefined);
    guardEnvironment(holders.some((grants) => grants?.deny?.env));
    for (const [builtin, file, guard] of ON_DEMAND) {
      whenBuiltinLoads(builtin, (exports) => require(`./${file}.js`)[guard](exports));
    }
  });
}
