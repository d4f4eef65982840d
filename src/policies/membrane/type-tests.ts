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

/** What had loaded when the tests were wrapped, and so may hold them as they were. */
interface LoadedEarlier {
  files: readonly string[];
  /** Node's deep comparison, which loads on first use or with `node:test`. */
  deepEqual: boolean;
}

let originalOf: ((value: unknown) => object | undefined) | undefined;
let loadedEarlier: LoadedEarlier | undefined;

function askingOriginals(test: AnyFunction): AnyFunction {
  const ask = (value: unknown): boolean => {
    if (test(value)) return true;
    const original = originalOf?.(value);
    return original !== undefined && ask(original);
  };
  return ask;
}

/** The CommonJS files that have finished loading. */
export function loadedFiles(): string[] {
  const { _cache: cache } = Module as unknown as { _cache: Record<string, Module | undefined> };
  return Object.keys(cache).filter((file) => cache[file]?.loaded);
}

/** Only the first call does anything. */
export function wrapTypeTests(): LoadedEarlier {
  if (loadedEarlier) return loadedEarlier;
  wrapBuiltins(() => TESTS.forEach((name) => wrapBuiltin(types, name, askingOriginals, 'policies')));
  wrap(Error, 'isError', askingOriginals, 'policies');
  const { moduleLoadList } = process as NodeJS.Process & { moduleLoadList: string[] };
  const deepEqual = moduleLoadList.includes('NativeModule internal/util/comparisons');
  return (loadedEarlier = { files: loadedFiles(), deepEqual });
}

export function findOriginalsWith(find: (value: unknown) => object | undefined): void {
  originalOf = find;
}
