// Every program that imports 'stanchion' loads this file, so the machinery loads on first use.
import { wrapTypeTests } from './membrane/type-tests.js';
import type { PolicyLike } from './policy.js';

export { Policy } from './policy.js';
export type { BuiltPolicy, PolicyLike, PolicyOptions } from './policy.js';
export type { Reason, RuleContext } from './rules/rule.js';

wrapTypeTests();

const loader = (): typeof import('./safe-load.js') => require('./safe-load.js');

/** Like `require` in the calling file, but gives a private copy of the library that runs under `policy`. */
// oxlint-disable-next-line no-explicit-any
export function safeRequire<Exports = any>(name: string, policy?: PolicyLike): Exports {
  return loader().requireWithPolicy(name, policy) as Exports;
}

/** Like `import()` in the calling file, but gives a private copy of the library that runs under `policy`. */
// oxlint-disable-next-line no-explicit-any
export async function safeImport<Exports = any>(name: string, policy?: PolicyLike): Promise<Exports> {
  return loader().importWithPolicy(name, policy) as Promise<Exports>;
}

/** Makes every reference that crossed a library's membrane, in either direction, throw from now on. */
export function revoke(exports: object): void {
  loader().revokeLibrary(exports);
}
