// Sets of JavaScript types, as bit masks.

const NAMES = [
  ...(['undefined', 'null', 'boolean', 'number', 'string', 'symbol', 'bigint'] as const),
  ...(['external', 'function', 'array', 'uint8Array', 'otherTypedArray', 'dataView', 'arrayBuffer'] as const),
  ...(['sharedArrayBuffer', 'date', 'regExp', 'promise', 'map', 'set', 'otherObject'] as const),
  // An object that passed a test of its class, such as HasInstance or a type tag.
  'instance' as const,
  // An object that passed instanceof, as `Object.create(Class.prototype)` does with nothing native behind it.
  'heir' as const,
];

export const Type = Object.fromEntries(NAMES.map((name, bit) => [name, 1 << bit])) as Record<
  (typeof NAMES)[number],
  number
>;

export const ANY = (1 << NAMES.length) - 1;
export const NULLISH = Type.undefined | Type.null;
export const OBJECTS = ANY & ~(Type.external - 1);
export const CLASS_TESTED = Type.instance | Type.heir;
export const TYPED_ARRAYS = Type.uint8Array | Type.otherTypedArray;
export const VIEWS = TYPED_ARRAYS | Type.dataView;

/** By the name that follows `Is`, or that a cast names. */
const WHOLE = new Map(
  Object.entries({
    Undefined: Type.undefined,
    Null: Type.null,
    NullOrUndefined: NULLISH,
    Boolean: Type.boolean,
    Number: Type.number,
    String: Type.string,
    Symbol: Type.symbol,
    Name: Type.string | Type.symbol,
    BigInt: Type.bigint,
    External: Type.external,
    Object: OBJECTS,
    Function: Type.function,
    Array: Type.array,
    Buffer: VIEWS,
    Uint8Array: Type.uint8Array,
    TypedArray: TYPED_ARRAYS,
    ArrayBufferView: VIEWS,
    DataView: Type.dataView,
    ArrayBuffer: Type.arrayBuffer,
    SharedArrayBuffer: Type.sharedArrayBuffer,
    Date: Type.date,
    RegExp: Type.regExp,
    Promise: Type.promise,
    Map: Type.map,
    Set: Type.set,
  }),
);

/** `whole` is false for a type such as Int32, where a failed test rules nothing out. */
export function typeNamed(name: string): { mask: number; whole: boolean } | undefined {
  const mask = WHOLE.get(name);
  if (mask) return { mask, whole: true };
  const part = (bits: number): { mask: number; whole: boolean } => ({ mask: bits, whole: false });
  if (/^(Int32|Uint32|Integer)$/.test(name)) return part(Type.number);
  if (/^(True|False)$/.test(name)) return part(Type.boolean);
  if (/^(Async|Generator)Function$/.test(name)) return part(Type.function);
  if (/^(Big)?(Int|Uint|Float)\d+(Clamped)?Array$/.test(name)) return part(Type.otherTypedArray);
  if (name === 'TypedArrayOf') return part(TYPED_ARRAYS);
  if (/^(\w+Object|NativeError|Error|Proxy|Weak(Map|Set)|\w+Iterator)$/.test(name)) return part(Type.otherObject);
  return undefined;
}

/** By the constants that napi_typeof gives. */
export const TYPE_OF = new Map(
  Object.entries({
    napi_undefined: Type.undefined,
    napi_null: Type.null,
    napi_boolean: Type.boolean,
    napi_number: Type.number,
    napi_string: Type.string,
    napi_symbol: Type.symbol,
    napi_bigint: Type.bigint,
    napi_external: Type.external,
    napi_function: Type.function,
    napi_object: OBJECTS & ~(Type.function | Type.external),
  }),
);

/** `Array` gives "an array", and `Uint8Array` gives "a Uint8Array". */
export function described(typeName: string): string {
  const noun = /^(Object|Array|Function|String|Number|Boolean|Symbol)$/.test(typeName)
    ? typeName.toLowerCase()
    : typeName;
  return `${/^[aeioAEIO]/.test(noun) ? 'an' : 'a'} ${noun}`;
}
