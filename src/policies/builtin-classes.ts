// Tells the classes of the language and of Node from those of the program and its packages. It looks only at the
// built-in modules that have loaded, so asking never loads one.
import { getOwnPropertyDescriptor, getPrototypeOf } from '../kernel/primordials.js';
import { builtinModule } from './builtin-module.js';

const MODULES_WITH_CLASSES = (
  'events stream buffer url http net fs tls https http2 zlib child_process dgram crypto util worker_threads ' +
  'readline string_decoder async_hooks tty'
).split(' ');

/** Classes whose instances Node hands out, though no module exports them, with the module that makes them. */
export const UNEXPORTED_CLASSES: Readonly<Record<string, string>> = {
  FileHandle: 'fs',
  Stats: 'fs',
  BigIntStats: 'fs',
  FSWatcher: 'fs',
  Timeout: 'timers',
  Immediate: 'timers',
  Http2Server: 'http2',
  Http2SecureServer: 'http2',
  ClientHttp2Session: 'http2',
  ServerHttp2Session: 'http2',
  ClientHttp2Stream: 'http2',
  ServerHttp2Stream: 'http2',
};

/** Frameworks use these names too, and reading the global would load all of `fetch`. */
const FETCH_CLASSES = new Set(['Request', 'Response', 'Headers', 'FormData', 'WebSocket', 'EventSource']);

const { moduleLoadList } = process as NodeJS.Process & { moduleLoadList: string[] };
const exportsOf = (module: string): Record<string, unknown> => builtinModule(module) as Record<string, unknown>;
const isLoaded = (module: string): boolean => moduleLoadList.includes(`NativeModule ${module}`);

/** An own property's value, read without running a getter. */
export const ownValue = (object: object, key: PropertyKey): unknown => getOwnPropertyDescriptor(object, key)?.value;

export function nameOf(fn: unknown): string {
  const name = typeof fn === 'function' ? ownValue(fn, 'name') : undefined;
  return typeof name === 'string' ? name : '';
}

/** What the language and Node put on the global object is not enumerable, unlike what programs assign. */
function builtinGlobal(name: string): unknown {
  if (FETCH_CLASSES.has(name) && !isLoaded('internal/deps/undici/undici')) return undefined;
  return getOwnPropertyDescriptor(globalThis, name)?.enumerable === false ? Reflect.get(globalThis, name) : undefined;
}

/** The built-in classes of that name, among the modules that have loaded. */
export function builtinClassesNamed(name: string): Function[] {
  const modules = MODULES_WITH_CLASSES.filter(isLoaded);
  const found = [builtinGlobal(name), ...modules.map((module) => exportsOf(module)[name])];
  return found.filter((value) => typeof value === 'function');
}

const verdicts = new WeakMap<object, boolean>();

export function isBuiltinClass(fn: unknown): boolean {
  const name = nameOf(fn);
  if (!(name >= 'A' && name < '[')) return false;
  let verdict = verdicts.get(fn as Function);
  if (verdict === undefined)
    verdicts.set(fn as Function, (verdict = builtinClassesNamed(name).includes(fn as Function)));
  return verdict;
}

/** Starts with those that no global leads to. */
const knownPrototypes = new Set<unknown>();
for (const sample of [
  ...[[], new Map(), new Set(), ''].map((iterable) => iterable[Symbol.iterator]()),
  ''.matchAll(/./g),
  getPrototypeOf((function* () {})()),
  getPrototypeOf((async function* () {})()),
  function* () {},
  async function* () {},
  async function () {},
  Uint8Array.prototype,
]) {
  for (let link = getPrototypeOf(sample); link; link = getPrototypeOf(link)) knownPrototypes.add(link);
}

export function isBuiltinPrototype(object: object): boolean {
  if (knownPrototypes.has(object)) return true;
  if (!Object.hasOwn(object, 'constructor')) return false;
  const constructor = ownValue(object, 'constructor');
  const found = isBuiltinClass(constructor) && (constructor as Function).prototype === object;
  if (found) knownPrototypes.add(object);
  return found;
}

export function* prototypeChain(start: object | null): Generator<object> {
  for (let link = start; link; link = getPrototypeOf(link)) yield link;
}

/** Node's HTTP/2 compatibility classes stand in for these, so a rule holds for both. */
const STANDS_IN_FOR: Record<string, string> = {
  Http2ServerRequest: 'IncomingMessage',
  Http2ServerResponse: 'ServerResponse',
};

/** The names of the classes that objects with this prototype belong to, the most derived first. */
export function classNames(prototype: object | null): string[] {
  const names = [...prototypeChain(prototype)].map((link) => nameOf(ownValue(link, 'constructor')));
  return names.flatMap((name) => (Object.hasOwn(STANDS_IN_FOR, name) ? [STANDS_IN_FOR[name]!, name] : name || []));
}
