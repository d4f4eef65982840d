import { demand } from '../authority.js';
import { core } from '../sealed-core.js';
import { demandPath } from './paths.js';
import { before, requires } from './wrap.js';

export function guardCrypto(crypto: object): void {
  requires(crypto, 'setEngine', 'ffi', 'an OpenSSL engine', 'anything');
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
      if (typeof args[0] === 'string' && args[0].includes(core.files.sep)) demandPath(checked, args, 0, 'file', 'ffi');
      else demand(checked, 'ffi', 'anything', 'a system library');
    });
  }
}
