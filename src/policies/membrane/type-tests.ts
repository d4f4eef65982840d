// A proxy has none of its original's internal slots, so `util.types.isMap` would say that a Map's proxy is no Map, and
// a caller such as lodash would then skip its entries. This file has those tests answer for the original.
//
// Packages keep the functions that they find as they load. So the tests are wrapped as early as possible, before any
// membrane exists, and this file loads nothing of the membrane.
import { types } from 'node:util';
import Module from 'node:module';
import { wrap, wrapBuiltin, wrapBuiltins } from '../../host/wrap.js';
import type { AnyFunction } from '../../kernel/primordials.js';

/** The other tests are for values that cross as themselves. */
const TESTS = (
  'isArgumentsObject isAsyncFunction isGeneratorFunction isGeneratorObject isMap isMapIterator ' +
  'isModuleNamespaceObject isNativeError isPromise isSet isSetIterator isWeakMap isWeakSet'
).split(' ');

/** Node's deep comparison keeps the tests as a package does. It loads on first use, or with `node:test`. */
export const DEEP_EQUAL = "Node's assert.deepEqual";

let originalOf: ((value: unknown) => object | undefined) | undefined;
let loadedEarlier: string[] | undefined;

function askingOriginals(test: AnyFunction): AnyFunction {
  const ask = (value: unknown): boolean => {
    if (test(value)) return true;
    const original = originalOf?.(value);
    return original !== undefined && ask(original);
  };
  return ask;
}

/** Returns the CommonJS files that had loaded by the first call, and maybe `DEEP_EQUAL`. They may hold the tests as they were. */
export function wrapTypeTests(): readonly string[] {
  if (loadedEarlier) return loadedEarlier;
  wrapBuiltins(() => TESTS.forEach((name) => wrapBuiltin(types, name, askingOriginals, 'policies')));
  wrap(Error, 'isError', askingOriginals, 'policies');
  const { _cache: cache } = Module as unknown as { _cache: Record<string, Module> };
  const files = Object.keys(cache).filter((file) => cache[file]!.loaded);
  const { moduleLoadList } = process as NodeJS.Process & { moduleLoadList: string[] };
  const canCompare = moduleLoadList.includes('NativeModule internal/util/comparisons');
  return (loadedEarlier = canCompare ? [...files, DEEP_EQUAL] : files);
}

export function findOriginalsWith(find: (value: unknown) => object | undefined): void {
  originalOf = find;
}
