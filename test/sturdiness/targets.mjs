// What the sweep damages.
import fs from 'node:fs';
import path from 'node:path';

const OWNERS = {
  TypedArray: Object.getPrototypeOf(Uint8Array),
  ArrayIterator: Object.getPrototypeOf([].values()),
  MapIterator: Object.getPrototypeOf(new Map().values()),
  SetIterator: Object.getPrototypeOf(new Set().values()),
};
const GLOBALS =
  `Array ArrayBuffer Atomics BigInt Boolean DataView Date Error Function JSON Map Math Number Object Promise
  Proxy Reflect RegExp Set String Symbol WeakMap WeakRef WeakSet`.split(/\s+/);
for (const name of GLOBALS) OWNERS[name] = globalThis[name];
for (const [name, { prototype }] of Object.entries(OWNERS)) if (prototype) OWNERS[`${name}.prototype`] = prototype;

function methodsOf([name, owner]) {
  return Reflect.ownKeys(owner).flatMap((key) => {
    const { value, get, configurable } = Object.getOwnPropertyDescriptor(owner, key);
    const label = typeof key === 'symbol' ? key.description.replace('Symbol.', '@') : key;
    return configurable && typeof (value ?? get) === 'function' && !label.startsWith('$') ? `${name}.${label}` : [];
  });
}

/** Every method and accessor of the common built-ins, and the built-ins themselves. */
export const MEMBERS = [...Object.entries(OWNERS).flatMap(methodsOf), ...GLOBALS];

const sources = path.resolve(import.meta.dirname, '../../src');
const optionalFields = fs
  .readdirSync(sources, { recursive: true })
  .filter((file) => file.endsWith('.ts') && !file.startsWith('addons'))
  .flatMap((file) => fs.readFileSync(path.join(sources, file), 'utf8').match(/\w+(?=\?:)/g) ?? []);
const READ_BY_V8_OR_NODE = `get set value writable enumerable configurable then return toJSON cause has ownKeys apply
  construct deleteProperty __esModule default bigint cachedData lineOffset parsingContext before after destroy settled
  0 1 2 3 4 5 6 -1`.split(/\s+/);

/** Names that mean something to V8 or Node, and every optional field in Stanchion's source. */
export const NAMES = [...new Set([...READ_BY_V8_OR_NODE, ...optionalFields])].filter((name) => !(name in {}));
