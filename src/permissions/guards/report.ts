// A diagnostic report holds facts about the system and every variable, and Node writes it without going through `fs`.
import { sep } from '../../host/paths.js';
import { apply, defineProperty, getOwnPropertyDescriptor } from '../../kernel/primordials.js';
import { authority, demand, demandEveryVariable } from '../authority.js';
import { visibleVariables } from './env.js';
import { demandPath } from './paths.js';
import { before, guard } from './inspect.js';

export function guardReport(report: NodeJS.ProcessReport): void {
  guard(report, 'getReport', (next) => {
    return function checked(this: unknown, ...args: unknown[]): unknown {
      demand(checked, 'sys', 'name', 'report');
      const result = apply(next, this, args) as { environmentVariables?: object; workers?: unknown[] };
      const actor = authority.stack.caller(checked, 'sys');
      if (actor.exempt) return result;
      if (result.environmentVariables) result.environmentVariables = visibleVariables(actor, checked);
      // Each Worker's report repeats the environment.
      for (const worker of result.workers ?? []) delete (worker as typeof result).environmentVariables;
      return result;
    };
  });
  before(report, 'writeReport', (checked, args) => {
    const name = typeof args[0] === 'string' ? args[0] : report.filename || 'report.json';
    const file = report.directory ? `${report.directory}${sep}${name}` : name;
    if (name !== 'stdout' && name !== 'stderr') demandPath(checked, [file], 0, 'file', 'write');
    demand(checked, 'sys', 'name', 'report');
    demandEveryVariable(checked, 'a report that holds every variable');
  });
  // Node turns this off while a domain or a capture callback handles errors, and then puts it back.
  const reportsAtStart = report.reportOnUncaughtException;
  const isNodesToggle = (key: string, value: unknown): boolean =>
    key === 'reportOnUncaughtException' && (value === false || value === reportsAtStart);
  // These make Node write a report later, to any path.
  for (const key of ['directory', 'filename', 'reportOnFatalError', 'reportOnSignal', 'reportOnUncaughtException']) {
    const { set: change, ...descriptor } = getOwnPropertyDescriptor(report, key)!;
    function set(this: unknown, value: unknown): void {
      if (!isNodesToggle(key, value)) demand(set, 'inspector', 'name', `process.report.${key}`);
      apply(change!, this, [value]);
    }
    defineProperty(report, key, { ...descriptor, set });
  }
}
