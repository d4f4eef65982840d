import { sep } from '../../host/paths.js';
import type { AnyFunction } from '../../kernel/primordials.js';
import { demand } from '../authority.js';
import { demandPath } from './paths.js';
import { before, requires } from './inspect.js';

const TAKE_PRIVATE_KEYS =
  'createPrivateKey createPublicKey decapsulate diffieHellman privateDecrypt privateEncrypt sign';

/** Newer Nodes let OpenSSL fetch a private key from a URL. */
function demandKeyStores(checked: AnyFunction, args: unknown[]): void {
  const keyIn = (value: unknown): unknown => (value as { key?: unknown } | null | undefined)?.key ?? value;
  for (const value of args) {
    const key = keyIn((value as { privateKey?: unknown } | null | undefined)?.privateKey ?? value);
    if (!(key instanceof URL)) continue;
    if (key.protocol === 'file:') demandPath(checked, [key], 0, 'file', 'read');
    else demand(checked, 'ffi', 'anything', 'an OpenSSL key store');
  }
}

export function guardCrypto(crypto: typeof import('node:crypto')): void {
  requires(crypto, 'setEngine', 'ffi', 'an OpenSSL engine', 'anything');
  for (const key of TAKE_PRIVATE_KEYS.split(' ')) before(crypto, key, demandKeyStores);
  before(crypto.Sign.prototype, 'sign', demandKeyStores);
}

/** A WASI program works on its preopened folders without going through `fs`. */
export function guardWasi(wasi: object): void {
  before(wasi, 'WASI', (checked, args) => {
    demand(checked, 'ffi', 'anything', 'node:wasi');
    const options = { ...(args[0] as { preopens?: object }) };
    if (!options.preopens) return;
    const preopens = Object.entries(options.preopens).map(([name, folder]) => [name, String(folder)] as const);
    for (const [, folder] of preopens) demandPath(checked, [folder], 0, 'tree', 'read', 'write');
    args[0] = { ...options, preopens: Object.fromEntries(preopens) };
  });
}

export function guardFfi(ffi: Record<string, unknown>): void {
  for (const key of Object.keys(ffi)) {
    if (key !== 'dlopen' && key !== 'DynamicLibrary') {
      // The rest read and write raw memory.
      requires(ffi, key, 'ffi', 'ffi.%', 'anything');
      continue;
    }
    before(ffi, key, (checked, args) => {
      // A bare name is found by the system's own search.
      if (typeof args[0] === 'string' && args[0].includes(sep)) demandPath(checked, args, 0, 'file', 'ffi');
      else demand(checked, 'ffi', 'anything', 'a system library');
    });
  }
}
