// Hooks both module loaders, to hand out views and to have what they load checked.
import Module from 'node:module';
import { fileURLToPath } from 'node:url';
import { onImport } from '../../loader/imports.js';
import { onModuleSource } from '../../loader/sources.js';
import { apply, defineProperty } from '../../kernel/primordials.js';
import { authority, callAt, callBy, check, during } from '../authority.js';
import { warnIfBundle } from '../bundles.js';
import type { Principal } from '../judge/principals.js';
import { core } from '../sealed-realm.js';
import { VIEWED, viewOf } from '../views.js';
import { admitScript } from './code.js';
import { demandModuleRead, endRequire, guardModuleLoads, inspectRequire } from './module-reads.js';
import { exportsOfOwnFile, refuseOwnFile, sealOwnFiles } from './own-files.js';
import { demandPath } from './paths.js';
import { before, guard, requires } from './inspect.js';

type Loader = typeof Module & { _extensions: object; _cache: NodeJS.Dict<Module> };

const { MODULES, realPath } = core.files;
const { getBuiltinModule } = process;

/** True from the start of a `require` until its module begins to run. */
let loading = false;

/** The loader reads installed code all through start-up, so this spares it a look at the stack. */
export function isLoaderRead(args: unknown[], readsContents: boolean): boolean {
  const file = args[0];
  if (!loading || typeof file !== 'string' || 'flag' in Object(args[1])) return false;
  // The read may come through a package that has patched `fs`, which is not to be charged for it.
  return (
    !readsContents ||
    (file.includes(MODULES) && !file.includes('..')) ||
    (Module as Loader)._cache[file]?.loaded === false
  );
}

const builtinId = (request: string): string => (request.startsWith('node:') ? request.slice(5) : request);

/** A test runner hands its own built-ins to the modules under test, so only the stack can tell those apart. */
const hasViews = (principal: Principal): boolean => principal.kind !== 'trusted' && !authority.isTool(principal);

function guardRequire(): void {
  guard(Module, '_load', (next) => {
    return function checked(this: unknown, ...args: unknown[]): unknown {
      const request = args[0];
      const parent = args[1] as Module | null | undefined;
      const from = typeof parent?.filename === 'string' ? parent.filename : undefined;
      if (typeof request !== 'string') return apply(next, this, args);

      const id = builtinId(request);
      if (VIEWED.has(id)) {
        const builtin = during(undefined, next, this, args) as object;
        // Anyone can reach `require.main.require`, so the view goes by the stack and not by the parent.
        const caller = authority.stack.caller(checked);
        const isEntitled =
          caller.kind === 'unowned' || (from !== undefined && caller === authority.principals.ofScript(from));
        return isEntitled && hasViews(caller) && builtin === getBuiltinModule(id)
          ? viewOf(caller, id, builtin)
          : builtin;
      }
      inspectRequire(checked, request, from === undefined ? undefined : parent!, args);
      const wasLoading = loading;
      loading = true;
      try {
        return during(undefined, next, this, args);
      } finally {
        loading = wasLoading;
        endRequire();
      }
    };
  });

  guard(Module.prototype, '_compile', (next) => {
    return function checked(this: Module, ...args: unknown[]): unknown {
      const filename = (args[1] = `${args[1]}`);
      // Outside a load, this is one more way to run a string under any name.
      if (!loading) admitScript(checked, filename);
      loading = false;
      if (authority.enforcing && core.isOwnScript(filename)) return void (this.exports = exportsOfOwnFile(filename));
      return apply(next, this, args);
    };
  });
  before((Module as Loader)._extensions, '.json', (checked, args) => {
    if (!loading) demandModuleRead(callAt(checked), realPath((args[1] = String(args[1]))));
  });

  guard(process, 'getBuiltinModule', (next) => {
    return function checked(this: unknown, request: unknown): unknown {
      const builtin = next(request) as object;
      if (typeof request !== 'string' || !VIEWED.has(builtinId(request))) return builtin;
      const caller = authority.stack.receiverOfModule(checked);
      return hasViews(caller) ? viewOf(caller, builtinId(request), builtin) : builtin;
    };
  });
}

/** An `import` of a built-in is sent to a small module that collects the view with a ticket, which works once. */
function guardImports(seen: Set<string>): void {
  const tickets = new Map<string, object>();
  const urls = new Map<object, string>();
  const counter = 'stanchion.view';
  const redeem = (ticket: string): object | undefined => {
    const view = tickets.get(ticket);
    tickets.delete(ticket);
    return view;
  };
  defineProperty(process, Symbol.for(counter), { value: redeem });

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
      const ticket = `${Math.random()}${Math.random()}`;
      const names = Object.keys(view).filter((name) => /^[\w$]+$/.test(name));
      const source = `const v=process[Symbol.for("${counter}")]("${ticket}");export default v;export const{${names}}=v`;
      tickets.set(ticket, view);
      urls.set(view, `data:text/javascript,${source}`);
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
  guardRequire();
  guardModuleLoads();
  guardImports(seen);
  requires(Module, 'register', 'worker', 'a loader thread', 'anything');
  requires(Module, 'registerHooks', 'eval', 'module.registerHooks');
  before(Module, 'enableCompileCache', (checked, args) => {
    const folder = [typeof args[0] === 'object' ? (args[0] as { directory?: unknown } | null)?.directory : args[0]];
    demandPath(checked, folder, 0, 'folder', 'write');
  });
}
