// The permissions' steps in the loader's pipeline: they hand out views, and have what loads checked.
import Module from 'node:module';
import { fileURLToPath } from 'node:url';
import { realPath } from '../../host/paths.js';
import { unguarded } from '../../host/wrap.js';
import { onCompile, onImport, onLoad, onModuleSource, onRequire } from '../../loader/pipeline.js';
import { hookResolution } from '../../loader/resolution.js';
import { standInUrl } from '../../loader/stand-ins.js';
import type { CompileCall, RequireCall, Step } from '../../loader/steps.js';
import { authority, callBy, check, runInCall } from '../authority.js';
import { holdIfBundle } from '../bundles.js';
import { core } from '../sealed-realm.js';
import { comesThroughWrapper, standBeforeWrappers } from '../tracers.js';
import { VIEWED, builtinId, hasViews, viewOf } from '../views.js';
import { admitImportingScript, importers } from './code.js';
import { before } from './inspect.js';
import { demandGenuineImport, demandGenuineModule, guardLoaderHooks } from './loader-grant.js';
import { checkLoad, checkRequest, demandModuleRead, guardHandlers, takeAdmitted } from './module-reads.js';
import { exportsOfOwnFile, refuseOwnFile, sealOwnFiles } from './own-files.js';
import { demandPath } from './paths.js';

const getBuiltinModule = unguarded(process.getBuiltinModule);

const checkRequire: Step<RequireCall> = (next, call) => {
  const id = builtinId(call.args[0]);
  // A module that loads in the midst of a guarded call is no part of that call.
  const exports = (call.isDirect ? next(call) : runInCall(undefined, checkRequest, undefined, [next, call])) as object;
  if (!VIEWED.has(id) || exports !== getBuiltinModule(id)) return exports;
  if (comesThroughWrapper(id, call.isDirect, checkRequire)) return exports;
  // Anyone can reach `require.main.require`, so the view goes by the stack and not by the parent.
  const caller = call.isDirect ? authority.stack.receiverOfModule(checkRequire) : authority.stack.caller(checkRequire);
  const from = call.args[1]?.filename;
  const isEntitled =
    call.isDirect ||
    caller.kind === 'unowned' ||
    (typeof from === 'string' && caller === authority.principals.ofScript(from));
  return isEntitled && hasViews(caller) ? viewOf(caller, id, exports) : exports;
};

const checkCompile: Step<CompileCall> = (next, call) => {
  const source = (call.args[0] = `${call.args[0]}`);
  const filename = (call.args[1] = `${call.args[1]}`);
  const admitted = takeAdmitted(call.self, filename);
  // Outside a load, this is one more way to run a string under any name.
  if (!admitted) call.args[1] = admitImportingScript(checkCompile, filename);
  if (authority.enforcing && core.isOwnScript(filename)) return void (call.self.exports = exportsOfOwnFile(filename));
  if (admitted && authority.principals.policy) demandGenuineModule(checkCompile, source, filename, admitted.text);
  standBeforeWrappers(call.self);
  return next(call);
};

/** An `import` of a built-in is sent to a stand-in that exports the view. */
function guardImports(): void {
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
    if (!importers.has(parent)) return undefined;
    const actor = authority.principals.ofScript(parent);
    if (id === undefined) {
      if (url.startsWith('file:')) demandModuleRead(callBy(actor, checked), realPath(fileURLToPath(url)));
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
  onModuleSource(function checked(source, { filename, scriptName, module, original }) {
    importers.add(filename ?? scriptName);
    if (filename === undefined) return source;
    const { principals } = authority;
    if (!module && principals.policy) demandGenuineImport(checked, original, filename);
    // Asking also tells each package where its files are, and reserves the script's names, before any of it runs.
    principals.ofScript(scriptName);
    if (principals.ofScript(filename).kind === 'app') holdIfBundle(original, filename);
    return source;
  });
  if (authority.enforcing) sealOwnFiles();
  hookResolution();
  onRequire(checkRequire);
  onLoad(checkLoad);
  onCompile(checkCompile);
  guardHandlers();
  guardLoaderHooks();
  guardImports();
  before(Module, 'enableCompileCache', (checked, args) => {
    const folder = [typeof args[0] === 'object' ? (args[0] as { directory?: unknown } | null)?.directory : args[0]];
    demandPath(checked, folder, 0, 'folder', 'write');
  });
}
