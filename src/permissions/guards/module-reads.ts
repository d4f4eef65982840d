// Loading one of the program's own files is a way to read it. Installed code is open to all.
import Module from 'node:module';
import { isOwnRequest } from '../../host/own-modules.js';
import { type AnyFunction, apply } from '../../kernel/primordials.js';
import { type Call, authority, callBy, check } from '../authority.js';
import { core } from '../sealed-realm.js';
import { before } from './inspect.js';

const { MODULES, attempt, isAbsolute, isInside, realPath, resolve } = core.files;
/** Where the stack begins when Node itself loads an entry, a preload or an import. */
const NODE_STARTERS = ['node:internal/modules/esm/', 'node:internal/main/', 'node:internal/process/pre_execution'];

/** The `require` under way has been checked, or is Stanchion's. */
let vouched = false;
let hasParent = false;

const isOpenToAll = (file: string): boolean =>
  file.includes(MODULES) || core.isOwnScript(file) || authority.principals.places.packages.ownerOf(file) !== undefined;

export function demandModuleRead(call: Call, file: string): void {
  const { actor } = call;
  if (actor.unrestricted || actor.kind === 'app' || isOpenToAll(file)) return;
  if (actor === authority.principals.main && !file.endsWith('.json')) return;
  const error = check(call, { permission: 'read', kind: 'file', resource: file });
  if (error) throw error;
}

/** Checks a request that spells out a path. It holds for a module that is loaded already, too. */
export function inspectRequire(
  checked: AnyFunction,
  request: string,
  parent: Module | undefined,
  args: unknown[],
): void {
  vouched = isOwnRequest(request);
  hasParent = parent !== undefined;
  const isPath = request[0] === '.' || isAbsolute(request);
  if (vouched || !parent || (!isPath && !request.includes('..'))) return;
  const owner = authority.principals.ofScript(parent.filename);
  const target = isPath ? resolve(parent.path, request) : undefined;
  if (target && owner.folders.some((folder) => isInside(target, folder))) return;
  const caller = authority.stack.caller(checked);
  // A package that wraps `require` is on the stack of every load, but it is the parent that asks.
  const actor = caller.kind === 'unowned' ? caller : owner;
  if (actor.kind !== 'app' && !actor.exempt) {
    const { _resolveFilename: resolveFilename } = Module as unknown as { _resolveFilename: AnyFunction };
    const file = attempt(() => apply(resolveFilename, Module, args) as string);
    if (file !== undefined && isAbsolute(file)) demandModuleRead(callBy(actor, checked), realPath(file));
  }
  vouched = true;
}

/** A `require` that found its module in the cache must not vouch for a later load. */
export function endRequire(): void {
  vouched = false;
}

/** Whatever parent or search path a request names, or none, it ends here with the file. */
export function guardModuleLoads(): void {
  // `stanchion run` starts the entry from a tick, with no caller.
  let starting = true;
  setImmediate(() => (starting = false)).unref();
  before(Module.prototype, 'load', (checked, args) => {
    const file = (args[0] = `${args[0]}`);
    const wasVouched = vouched;
    vouched = false;
    if (wasVouched || (isOpenToAll(file) && !file.includes('..'))) return;
    const caller = authority.stack.caller(checked);
    if (caller.kind !== 'unowned' && hasParent) return;
    const isNodes = (): boolean => NODE_STARTERS.some((script) => authority.stack.isCalledFrom(checked, script));
    if (caller.name === 'unowned' && (starting || isNodes())) return;
    demandModuleRead(callBy(caller, checked), realPath(file));
  });
}
