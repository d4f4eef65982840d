// Stanchion's one registration with `module.registerHooks`, which it needs only for ES modules.
import Module from 'node:module';
import { wrapBuiltin, unguarded } from '../host/wrap.js';

const register = Module.registerHooks && unguarded(Module.registerHooks);
const { setImmediate } = globalThis;
const hooks: Module.RegisterHooksOptions = {};
let registration: Module.ModuleHooks | undefined;
let installed = false;
let startingUp = false;

function setRegistered(wanted: boolean): void {
  if (wanted) registration ??= register(hooks);
  else registration = void registration?.deregister();
}

/** The newest hook runs last on the way back, and ours must see what compilers such as tsx emit. */
function moveToFront(): void {
  setRegistered(false);
  setRegistered(true);
}

/**
 * Any hook sends every `require` down a slower path, which adds an eighth to start-up. So the hooks are off while
 * Node looks for a CommonJS file, and on while one runs. That ends with the first turn of the event loop, before any
 * client can have had a say.
 */
export function spareRequireDuringStartUp(): void {
  startingUp = installed;
  if (startingUp) setImmediate(() => (startingUp = false)).unref();
}

/** Turns the hooks on or off, if start-up is still under way. Gives the state to put back. */
export function switchHooksAtStartUp(wanted: boolean): boolean {
  const were = registration !== undefined;
  if (startingUp) setRegistered(wanted);
  return were;
}

/** Sets Stanchion's `load` or `resolve` hook. False where this Node has no such hooks. */
export function setImportHooks(added: Module.RegisterHooksOptions): boolean {
  if (!register) return false;
  Object.assign(hooks, added);
  const isSuspended = installed && registration === undefined;
  if (!isSuspended) moveToFront();
  if (installed) return true;
  installed = true;
  wrapBuiltin(Module, 'registerHooks', (next) => (theirs: unknown) => {
    const result = next(theirs);
    if (registration) moveToFront();
    return result;
  });
  return true;
}
