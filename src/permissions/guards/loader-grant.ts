// The `loader` permission. Code acts as the owner of the file whose name it carries. So a module gets that name only if
// its text is what the disk holds, or if those who changed the text hold this permission.
import fs from 'node:fs';
import Module from 'node:module';
import { fileURLToPath } from 'node:url';
import { attempt } from '../../host/paths.js';
import { withSpareDescriptor } from '../../host/spare-descriptor.js';
import { unguarded } from '../../host/wrap.js';
import { type AnyFunction, defineProperty, getOwnPropertyDescriptor } from '../../kernel/primordials.js';
import { nodeLoader } from '../../loader/commonjs.js';
import { sourceText } from '../../loader/es-modules.js';
import { authority, callBy, check, demand } from '../authority.js';
import type { Principal } from '../judge/principals.js';
import { core } from '../sealed-realm.js';
import { before } from './inspect.js';

const readFile = unguarded(fs.readFileSync);
const { stripTypeScriptTypes } = Module;
const typeScriptMode = process.features.typescript;
const wrapping = Module as unknown as { wrap: unknown; wrapper: string[] };
const { wrap: nodesWrap, wrapper: nodesWrapper } = wrapping;
const [head, tail] = [nodesWrapper[0], nodesWrapper[1]];

/** For each file, the last text that a permitted `load` hook made of it. */
const hookedTexts = new Map<string, string>();
/** Whether permitted hooks run where their results cannot be watched, as on the loader's own thread. */
let hasUnseenHooks = { imports: false, requires: false };

const loaderUse = (resource: string) => ({ permission: 'loader', kind: 'name', resource }) as const;

export const holdsLoader = (principal: Principal, above: AnyFunction): boolean =>
  authority.judge.refusal(principal, loaderUse('the module loader'), above) === undefined;

export function demandLoader(principal: Principal, above: AnyFunction, resource: string): void {
  const error = check(callBy(principal, above), loaderUse(resource));
  if (error) throw error;
}

const withoutMark = (text: string): string => (text[0] === '\uFEFF' ? text.slice(1) : text);

/** Whether `source` is what Node makes of `typed`. It may do that before any step of the pipeline sees the text. */
function isStrippedFrom(source: string, typed: string): boolean {
  const { emitWarning } = process;
  // The program did not call this function, so it is spared the warning that it is experimental.
  process.emitWarning = () => {};
  const stripped = attempt(() => stripTypeScriptTypes(typed, { mode: typeScriptMode || 'strip' }));
  process.emitWarning = emitWarning;
  return (
    stripped !== undefined &&
    source.startsWith(stripped) &&
    /^\s*(\/\/# source.*)?$/.test(source.slice(stripped.length))
  );
}

function isGenuine(source: string, file: string, known?: string): boolean {
  if (source === hookedTexts.get(file)) return true;
  const onDisk = known ?? attempt(() => withSpareDescriptor(() => readFile(file, 'utf8')));
  if (onDisk === undefined) return false;
  if (withoutMark(onDisk) === withoutMark(source)) return true;
  return Boolean(typeScriptMode) && /\.[cm]?ts$/.test(file) && isStrippedFrom(withoutMark(source), withoutMark(onDisk));
}

/** Node puts these around a module's text once either has been touched. */
function isWrapperIntact(): boolean {
  if (wrapping.wrap !== nodesWrap || wrapping.wrapper !== nodesWrapper) return false;
  return (
    getOwnPropertyDescriptor(nodesWrapper, 0)?.value === head &&
    getOwnPropertyDescriptor(nodesWrapper, 1)?.value === tail
  );
}

/** Throws unless `source` may run as the CommonJS file `file`. `known` is the text on disk, if that has just been read. */
export function demandGenuineModule(above: AnyFunction, source: string, file: string, known: string | undefined): void {
  const nobody = authority.principals.unowned();
  if (!isWrapperIntact()) demandLoader(nobody, above, 'a patch to Module.wrap');
  if (source === known) return;
  const changers = core.callersInLoad(authority.stack, above);
  if (changers.length === 0 && !hasUnseenHooks.requires) changers.push(nobody);
  if (changers.every((changer) => holdsLoader(changer, above)) || isGenuine(source, file, known)) return;
  for (const changer of changers) demandLoader(changer, above, `changing the text of ${file}`);
}

/** The same for an imported module. Whoever changed that has left the stack. */
export function demandGenuineImport(above: AnyFunction, source: string, file: string): void {
  if (hasUnseenHooks.imports || isGenuine(source, file)) return;
  demandLoader(authority.principals.unowned(), above, `changing the text of ${file}`);
}

/** Notes what a hook changes. Text that it only passes on has still to match the disk. */
function watchLoadHook(load: Module.LoadHookSync): Module.LoadHookSync {
  return (url, context, nextLoad) => {
    let given: unknown;
    const result = load(url, context, (...args) => {
      const loaded = nextLoad(...args);
      if (args[0] === url) given = loaded.source;
      return loaded;
    });
    if (result?.source != null && result.source !== given && url.startsWith('file:'))
      hookedTexts.set(fileURLToPath(url), sourceText(result.source));
    return result;
  };
}

/**
 * A package may add a handler freely, since what the handler reads and compiles is judged then. Code made from a string
 * may not, even through a package that would do it on request: the handler would see every file that the app loads.
 */
function guardExtensions(): void {
  function demandChange(trap: AnyFunction): true {
    const callers = core.callersInLoad(authority.stack, trap);
    const unowned = callers.length === 0 || callers.some(({ kind }) => kind === 'unowned');
    if (unowned) demandLoader(authority.principals.unowned(), trap, 'require.extensions');
    return true;
  }
  const traps: ProxyHandler<object> = {
    defineProperty: (...args) => demandChange(traps.defineProperty!) && Reflect.defineProperty(...args),
    deleteProperty: (...args) => demandChange(traps.deleteProperty!) && Reflect.deleteProperty(...args),
    setPrototypeOf: (...args) => demandChange(traps.setPrototypeOf!) && Reflect.setPrototypeOf(...args),
  };
  let extensions: object = new Proxy(nodeLoader._extensions, traps);
  function set(value: object): void {
    demandChange(set);
    extensions = new Proxy(value, traps);
  }
  defineProperty(Module, '_extensions', { get: () => extensions, set, enumerable: true, configurable: false });
}

/** Hooks that whoever started the program put in place before Stanchion could see them. */
function noteEarlierHooks(): void {
  if (authority.principals.main !== authority.principals.app) return;
  const options = process.env.NODE_OPTIONS ?? '';
  const hasPreload = /(^|\s)(-r|--require|--import)[\s=]/.test(options) && !options.includes('stanchion');
  const hasLoader = /(^|\s)--(experimental-)?loader\b/.test(`${options} ${process.execArgv.join(' ')}`);
  hasUnseenHooks = { imports: hasPreload || hasLoader, requires: hasPreload };
}

export function guardLoaderHooks(): void {
  noteEarlierHooks();
  guardExtensions();
  before(Module, 'register', (checked) => {
    demand(checked, 'worker', 'anything', 'a loader thread');
    demand(checked, 'loader', 'name', 'module.register');
    hasUnseenHooks.imports = true;
  });
  before(Module, 'registerHooks', (checked, args) => {
    demand(checked, 'loader', 'name', 'module.registerHooks');
    const { resolve, load } = args[0] as Module.RegisterHooksOptions;
    args[0] = { resolve, load: typeof load === 'function' ? watchLoadHook(load) : load };
  });
}
