// Hooks both module loaders, to hand out views and to have what they load checked.
import Module from 'node:module';
import { fileURLToPath } from 'node:url';
import { MODULES, realPath } from '../../host/paths.js';
import { unguarded } from '../../host/wrap.js';
import { nodeLoader } from '../../loader/commonjs.js';
import { onCompile, onImport, onModuleSource, onRequire } from '../../loader/pipeline.js';
import { standInUrl } from '../../loader/stand-ins.js';
import type { CompileCall, RequireCall, Step } from '../../loader/steps.js';
import { authority, callAt, callBy, check, during } from '../authority.js';
import { warnIfBundle } from '../bundles.js';
import type { Principal } from '../judge/principals.js';
import { core } from '../sealed-realm.js';
import { VIEWED, viewOf } from '../views.js';
import { admitScript } from './code.js';
import { demandModuleRead, endRequire, guardModuleLoads, inspectRequire } from './module-reads.js';
import { exportsOfOwnFile, refuseOwnFile, sealOwnFiles } from './own-files.js';
import { demandPath } from './paths.js';
import { before, requires } from './inspect.js';

const getBuiltinModule = unguarded(process.getBuiltinModule);

/** True from the start of a `require` until its module begins to run. */
let loading = false;

/** The loader reads installed code all through start-up, so this spares it a look at the stack. */
export function isLoaderRead(args: unknown[], readsContents: boolean): boolean {
  const file = args[0];
  if (!loading || typeof file !== 'string' || 'flag' in Object(args[1])) return false;
  // The read may come through a package that has patched `fs`, which is not to be charged for it.
  return (
    !readsContents || (file.includes(MODULES) && !file.includes('..')) || nodeLoader._cache[file]?.loaded === false
  );
}

const builtinId = (request: string): string => (request.startsWith('node:') ? request.slice(5) : request);

/** A test runner hands its own built-ins to the modules under test, so only the stack can tell those apart. */
const hasViews = (principal: Principal): boolean => principal.kind !== 'trusted' && !authority.isTool(principal);

const checkRequire: Step<RequireCall> = (next, call) => {
  const [request, parent] = call.args;
  const from = typeof parent?.filename === 'string' ? parent.filename : undefined;
  const id = builtinId(request);
  if (VIEWED.has(id)) {
    const builtin = during(undefined, next, undefined, [call]) as object;
    // Anyone can reach `require.main.require`, so the view goes by the stack and not by the parent.
    const caller = call.isDirect
      ? authority.stack.receiverOfModule(checkRequire)
      : authority.stack.caller(checkRequire);
    const isEntitled =
      call.isDirect ||
      caller.kind === 'unowned' ||
      (from !== undefined && caller === authority.principals.ofScript(from));
    return isEntitled && hasViews(caller) && builtin === getBuiltinModule(id) ? viewOf(caller, id, builtin) : builtin;
  }
  if (call.isDirect) return next(call);
  inspectRequire(checkRequire, request, from === undefined ? undefined : parent!, call.args);
  const wasLoading = loading;
  loading = true;
  try {
    return during(undefined, next, undefined, [call]);
  } finally {
    loading = wasLoading;
    endRequire();
  }
};

const checkCompile: Step<CompileCall> = (next, call) => {
  const filename = (call.args[1] = `${call.args[1]}`);
  // Outside a load, this is one more way to run a string under any name.
  if (!loading) admitScript(checkCompile, filename);
  loading = false;
  if (authority.enforcing && core.isOwnScript(filename)) return void (call.self.exports = exportsOfOwnFile(filename));
  return next(call);
};

/** An `import` of a built-in is sent to a stand-in that exports the view. */
function guardImports(seen: Set<string>): void {
  const urls = new Map<object, string>();
  onImport(function checked(url, parentUrl, { specifier }) {
    const id = url.startsWith('node:') ? url.slice(5) : undefined;
    // The CommonJS files are refused as they are compiled.
    const ownModule = /^file:[^?#]*\.mjs/.test(url) && core.isOwnScript(fileURLToPath(url));
    if (ownModule && authority.enforcing) refuseOwnFile(fileURLToPath(url));
    const isInstalled = url.startsWith('file:') && url.replace(/[?#].*/s, '').includes('/node_modules/');
    if (id === undefined ? isInstalled : !VIEWED.has(id)) return undefined;
    const parent = parentUrl.startsWith('file:') ? fileURLToPath(parentUrl) : parentUrl;
    // CommonJS that a loader supplied resolves through here too, and could not use an ES module.
    if (!seen.has(parent)) return undefined;
    const actor = authority.principals.ofScript(parent);
    if (id === undefined) {
      if (url.startsWith('file:')) demandModuleRead(callBy(actor, checked), fileURLToPath(url));
      const error =
        url.startsWith('data:') &&
        URL.canParse(specifier) &&
        new URL(specifier).protocol === 'data:' &&
        check(callBy(actor, checked), { permission: 'eval', kind: 'name', resource: 'a data: URL' });
      if (error) throw error;
      return undefined;
    }
    if (!hasViews(actor)) return undefined;
    const view = viewOf(actor, id, getBuiltinModule(url)!);
    if (!urls.has(view)) {
      const names = Object.keys(view);
      const values = (): unknown[] => [view, ...names.map((name) => Reflect.get(view, name))];
      urls.set(view, standInUrl({ names: ['default', ...names], values }));
    }
    return urls.get(view);
  });
}

export function guardModules(): void {
  const seen = new Set<string>();
  onModuleSource((source, { filename, scriptName }) => {
    seen.add(filename ?? scriptName);
    // This also tells each package where its files are before any of them runs.
    if (filename && authority.principals.ofScript(filename).kind === 'app') warnIfBundle(source, filename);
    return source;
  });
  if (authority.enforcing) sealOwnFiles();
  onRequire(checkRequire);
  onCompile(checkCompile);
  before(nodeLoader._extensions, '.json', (checked, args) => {
    if (!loading) demandModuleRead(callAt(checked), realPath((args[1] = String(args[1]))));
  });
  guardModuleLoads();
  guardImports(seen);
  requires(Module, 'register', 'worker', 'a loader thread', 'anything');
  requires(Module, 'registerHooks', 'eval', 'module.registerHooks');
  before(Module, 'enableCompileCache', (checked, args) => {
    const folder = [typeof args[0] === 'object' ? (args[0] as { directory?: unknown } | null)?.directory : args[0]];
    demandPath(checked, folder, 0, 'folder', 'write');
  });
}
