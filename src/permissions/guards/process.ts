import { demand, demandEveryVariable } from '../authority.js';
import { demandPath } from './paths.js';
import { before, requires, whenRead } from './inspect.js';
import { guardProcessFacts } from './system.js';

/** Bindings that only hold data or pure functions, and that old packages still ask for. */
const INERT_BINDINGS = new Set(['buffer', 'config', 'constants', 'http_parser', 'natives', 'util', 'uv']);

export function guardProcess(): void {
  before(process, 'dlopen', (checked, args) => demandPath(checked, [(args[1] = String(args[1]))], 0, 'file', 'ffi'));
  for (const key of ['binding', '_linkedBinding']) {
    before(process, key, (checked, args) => {
      const name = (args[0] = String(args[0]));
      if (!INERT_BINDINGS.has(name)) demand(checked, 'ffi', 'anything', `process.${key}('${name}')`);
    });
  }

  before(process, '_kill', (checked, args) => {
    const [pid, signal] = [(args[0] = Number(args[0])), (args[1] = Number(args[1]))];
    if (pid !== process.pid && signal !== 0) demand(checked, 'run', 'program', 'kill');
    const opensInspector = pid === process.pid && signal === process.getBuiltinModule('node:constants').SIGUSR1;
    if (opensInspector && process.listenerCount('SIGUSR1') === 0) demand(checked, 'inspector', 'name', 'SIGUSR1');
  });
  requires(process, '_debugProcess', 'inspector', 'process.%');
  before(process, 'execve', (checked, args) =>
    (require('./run.js') as typeof import('./run.js')).inspectExecve(checked, args),
  );

  before(process, 'chdir', (checked, args) => demandPath(checked, args, 0, 'folder', 'read'));
  before(process, 'loadEnvFile', (checked, args) => {
    args[0] ??= '.env';
    demandPath(checked, args, 0, 'file', 'read');
    demandEveryVariable(checked, 'whichever variables the file sets');
  });
  guardProcessFacts();
  whenRead<NodeJS.ProcessReport>(process, 'report', (report) =>
    (require('./report.js') as typeof import('./report.js')).guardReport(report),
  );
}
