// Loading one of the program's own files is a way to read it. Installed code is open to all.
import type Module from 'node:module';
import { isOwnRequest } from '../../host/own-modules.js';
import { MODULES, dirname, isAbsolute, isInside, realPath, resolve } from '../../host/paths.js';
import { nodeLoader } from '../../loader/commonjs.js';
import { resolveAhead } from '../../loader/resolution.js';
import type { LoadCall, RequireCall, Step } from '../../loader/steps.js';
import type { AnyFunction } from '../../kernel/primordials.js';
import { type Call, authority, callBy, check } from '../authority.js';
import type { Principal } from '../judge/principals.js';
import { core } from '../sealed-realm.js';
import { before } from './inspect.js';
import { demandLoader, holdsLoader } from './loader-grant.js';
import { demandPath } from './paths.js';

/** A module that has been allowed to load, until it begins to run. */
export interface Admitted {
  module: Module;
  file: string;
  /** What the disk gave for it. */
  text: string | undefined;
}

let admitted: Admitted | undefined;
/** The file that the `require` under way has been allowed. */
let cleared: string | undefined;
/** `stanchion run` starts the entry from a tick, with no caller. */
let isStarting = true;
const installedFolders = new Map<string, boolean>();

/** Whether a path is in installed code. One that only passes through node_modules, by a link or by `..`, is not. */
function isInstalledCode(file: string): boolean {
  if (!file.includes(MODULES)) return false;
  const folder = dirname(file);
  if (!installedFolders.has(folder) && installedFolders.size < 100_000)
    installedFolders.set(folder, `${realPath(folder)}/`.includes(MODULES));
  return installedFolders.get(folder) === true;
}

const isOpenToAll = (real: string): boolean =>
  real.includes(MODULES) || core.isOwnScript(real) || authority.principals.places.packages.ownerOf(real) !== undefined;

export function demandModuleRead(call: Call, real: string): void {
  const { actor } = call;
  if (actor.unrestricted || actor.kind === 'app' || isOpenToAll(real)) return;
  if (actor === authority.principals.main && core.matches(/\.[cm]?[jt]sx?$/, real)) return;
  const error = check(call, { permission: 'read', kind: 'file', resource: real });
  if (error) throw error;
}

/**
 * Whom a load is charged to, or undefined if it is Node's own. Code that has put itself between a `require` and the
 * loader could have changed the request, so it must hold `loader` for the load to count as its caller's.
 */
function requesterOf(above: AnyFunction): Principal | undefined {
  const { asker, between, hasRequire } = core.findRequester(authority.stack, above);
  if (asker === undefined && !hasRequire) {
    return between.find((caller) => !holdsLoader(caller, above)) ?? between.at(-1) ?? authority.principals.unowned();
  }
  for (const wrapper of between) demandLoader(wrapper, above, 'a patch to require');
  if (asker === 'node' || (asker === undefined && isStarting)) return undefined;
  return asker ?? authority.principals.unowned();
}

function demandLoad(above: AnyFunction, file: string): void {
  const real = realPath(file);
  const requester = isOpenToAll(real) ? undefined : requesterOf(above);
  if (requester) demandModuleRead(callBy(requester, above), real);
}

/** Judges a request that spells out a path, even if its module is loaded already. Gives the file that it allowed. */
function clearPath(above: AnyFunction, call: RequireCall): string | undefined {
  const [request, parent] = call.args;
  const isOwn = isOwnRequest(request);
  const isPath = request[0] === '.' || isAbsolute(request);
  if (typeof parent?.filename !== 'string' || (!isPath && !request.includes('..'))) return undefined;
  const target = isPath ? resolve(parent.path ?? '', request) : '';
  if (authority.principals.ofScript(parent.filename).folders.some((folder) => isInside(target, folder)))
    return undefined;
  const file = resolveAhead(call);
  if (typeof file !== 'string' || !isAbsolute(file)) return undefined;
  if (!isOwn) demandLoad(above, file);
  return file;
}

export const checkRequest: Step<RequireCall> = (next, call) => {
  // A tracer that has seen only installed modules load will need its grant for the app's too.
  if (authority.learning) requesterOf(checkRequest);
  cleared = clearPath(checkRequest, call);
  try {
    return next(call);
  } finally {
    cleared = undefined;
  }
};

/** Whatever parent or search path a request names, or none, it ends here with the file. */
export const checkLoad: Step<LoadCall> = (next, call) => {
  const file = (call.args[0] = `${call.args[0]}`);
  if (file !== cleared && !isInstalledCode(file)) demandLoad(checkLoad, file);
  const outer = admitted;
  [cleared, admitted] = [undefined, { module: call.self, file, text: undefined }];
  try {
    return next(call);
  } finally {
    admitted = outer;
  }
};

/** The module that is about to run, if this is its file. The loader's leave to read it ends here. */
export function takeAdmitted(module: Module, file: string): Admitted | undefined {
  if (admitted?.module !== module || admitted.file !== file) return undefined;
  const taken = admitted;
  admitted = undefined;
  return taken;
}

/** Reads the file that is loading, for whichever handler asks. Undefined if `args` name any other. */
export function readForLoader(readFile: AnyFunction, [file, options]: unknown[]): unknown {
  const loading = admitted;
  if (loading === undefined || file !== loading.file) return undefined;
  // No flag is passed on, since one could truncate the file.
  const encoding = (options as { encoding?: unknown } | undefined)?.encoding ?? options;
  const contents: unknown = readFile(file, typeof encoding === 'string' ? encoding : undefined);
  if (encoding === 'utf8') loading.text = contents as string;
  return contents;
}

export function guardHandlers(): void {
  setImmediate(() => (isStarting = false)).unref();
  // Anyone can call these, and they hand the file's text to whatever module they are given.
  for (const extension of Object.keys(nodeLoader._extensions)) {
    before(nodeLoader._extensions, extension, (checked, args) => {
      const file = (args[1] = String(args[1]));
      if (file !== admitted?.file && !isOpenToAll(realPath(file))) demandPath(checked, args, 1, 'file', 'read');
    });
  }
}
