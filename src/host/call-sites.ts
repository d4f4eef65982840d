import { StanchionError } from '../kernel/errors.js';
import { captureStackTrace, defineProperty, getOwnPropertyDescriptor } from '../kernel/primordials.js';
import { interrupt } from './interrupt.js';
import { ownCode } from './native.js';

/**
 * Edits every stack trace before Node or `Error.prepareStackTrace` sees it: Stanchion's frames are dropped,
 * and `correct` gets each of the others.
 */
export function editStackTraces(correct: (site: NodeJS.CallSite) => void): void {
  interrupt().onStackTrace((error, sites) => {
    if (!sites || error instanceof StanchionError) return;
    let kept = 0;
    for (let index = 0; index < sites.length; index++) {
      const site = sites[index]!;
      if (site.getFileName()?.startsWith(ownCode)) continue;
      correct(site);
      sites[kept++] = site;
    }
    sites.length = kept;
  });
}

const keepFrames = (_error: unknown, sites: NodeJS.CallSite[]): NodeJS.CallSite[] => sites;

/** The running code's frames, innermost first. The program's `Error.prepareStackTrace` is not called. */
export function callSites(limit: number): NodeJS.CallSite[] {
  const { stackTraceLimit } = Error;
  const prepare = getOwnPropertyDescriptor(Error, 'prepareStackTrace');
  defineProperty(Error, 'prepareStackTrace', { value: keepFrames, configurable: true, writable: true });
  Error.stackTraceLimit = limit;
  try {
    const holder = {} as { stack: NodeJS.CallSite[] };
    captureStackTrace(holder, callSites);
    return holder.stack;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
    if (prepare) defineProperty(Error, 'prepareStackTrace', prepare);
    else Reflect.deleteProperty(Error, 'prepareStackTrace');
  }
}
