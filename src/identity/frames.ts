// Reads the stack of the running code as V8's call sites. JavaScript can get those only through
// `Error.prepareStackTrace`, so that setting is replaced for the moment of the capture and then put back. A capture
// costs microseconds. Code that runs inside a V8 interrupt, as the check of a time budget does, asks the native addon
// instead.
import { unguarded } from '../host/wrap.js';
import { StanchionError } from '../kernel/errors.js';
import type { AnyFunction } from '../kernel/primordials.js';

export const keepFrames = (_error: unknown, sites: NodeJS.CallSite[]): NodeJS.CallSite[] => sites;

/** Stanchion's frames are hidden from the stack of everything but its own errors. */
class WithOwnFrames {}
Object.setPrototypeOf(WithOwnFrames.prototype, StanchionError.prototype);

let spareRealm: typeof globalThis | undefined;

/** Under `node --frozen-intrinsics` this realm's `Error` takes no settings. That of a new realm sees the same stack. */
function framesFromSpareRealm(above: AnyFunction, limit: number): NodeJS.CallSite[] | undefined {
  if (!spareRealm) {
    const vm = unguarded(process.getBuiltinModule)('node:vm');
    spareRealm = vm.createContext(vm.constants.DONT_CONTEXTIFY) as typeof globalThis;
    spareRealm.Error.prepareStackTrace = keepFrames;
  }
  spareRealm.Error.stackTraceLimit = limit;
  // Node formats a stack by the settings of the realm that made its holder.
  const holder: { stack?: unknown } = new spareRealm.Object() as object;
  spareRealm.Error.captureStackTrace(holder, above);
  return Array.isArray(holder.stack) ? [...holder.stack] : undefined;
}

/**
 * The frames that called `above`, innermost first. The program's `Error.prepareStackTrace` is not called. V8 gives no
 * frames while another stack is being formatted.
 */
export function framesAbove(above: AnyFunction, limit: number, keepsOwn = false): NodeJS.CallSite[] | undefined {
  if (!Object.isExtensible(Error)) return framesFromSpareRealm(above, limit);
  const { stackTraceLimit } = Error;
  const prepare = Object.getOwnPropertyDescriptor(Error, 'prepareStackTrace');
  const isSet = prepare?.value === keepFrames;
  if (!isSet)
    Object.defineProperty(Error, 'prepareStackTrace', { value: keepFrames, configurable: true, writable: true });
  Error.stackTraceLimit = limit;
  try {
    const holder: { stack?: unknown } = keepsOwn ? new WithOwnFrames() : {};
    Error.captureStackTrace(holder, above);
    const { stack } = holder;
    return Array.isArray(stack) ? stack : undefined;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
    if (!prepare) Reflect.deleteProperty(Error, 'prepareStackTrace');
    else if (!isSet) Object.defineProperty(Error, 'prepareStackTrace', prepare);
  }
}
