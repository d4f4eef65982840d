// Everything that the rest of Stanchion may use of this folder. ../sealed-realm.ts loads this file into a realm of its
// own and exports it as `core`. Importing a file of this folder directly gives a second copy, in the program's realm.
export { CallStack, isOwnScript } from './call-stack.js';
export { ClockReaders, FINE_CLOCK } from './clock-readers.js';
export { isStringLiteral } from './exemptions.js';
export { Judge } from './judge.js';
export { callersInLoad, findRequester } from './loader-frames.js';
export { PackageFolders } from '../../identity/package-folders.js';
export { Principals, standIn, trusted } from './principals.js';

export const programs = (): typeof import('../../io/program-matcher.js') => require('../../io/program-matcher.js');
export const isAddress = (host: string): boolean =>
  (require('../../io/address.js') as typeof import('../../io/address.js')).addressBits(host) !== undefined;

/** Tests in this realm, which leaves the program's `RegExp.$1` as it was. `pattern.test` would use the pattern's realm. */
export const matches = (pattern: RegExp, text: string): boolean => pattern.exec(text) !== null;
