// Opens the Rust core through Deno's FFI. The C functions are in native/crates/crypto/src/boundary/exports.rs.
import { StanchionError } from '../../kernel/errors.js';
import { bundledError } from '../bundled-error.js';

interface NativeTypes {
  buffer: Uint8Array;
  usize: number;
  u32: number;
  f64: number;
}

interface Signature {
  name: string;
  parameters: readonly (keyof NativeTypes)[];
  result: 'u32';
  nonblocking?: true;
}

type Arguments<Types extends Signature['parameters']> = { [Index in keyof Types]: NativeTypes[Types[Index]] };
type Functions<Signatures extends Record<string, Signature>> = {
  [Name in keyof Signatures]: (
    ...args: Arguments<Signatures[Name]['parameters']>
  ) => Signatures[Name] extends { nonblocking: true } ? Promise<number> : number;
};

declare const Deno: {
  build: { os: string; arch: string; env?: string };
  dlopen<Signatures extends Record<string, Signature>>(
    path: string,
    symbols: Signatures,
  ): { symbols: Functions<Signatures> };
};

const VIEW = ['buffer', 'usize'] as const;
const symbol = <const Types extends Signature['parameters']>(name: string, ...parameters: Types) =>
  ({ name: `stanchion_${name}`, parameters, result: 'u32' }) as const;

const SIGNATURES = {
  seal: symbol('seal', ...VIEW, ...VIEW, ...VIEW, ...VIEW),
  open: symbol('open', ...VIEW, ...VIEW, ...VIEW, ...VIEW),
  inPlace: { ...symbol('in_place', ...VIEW, ...VIEW, 'u32'), nonblocking: true },
  sharedKey: symbol('shared_key', ...VIEW, ...VIEW, ...VIEW),
  multiply: symbol('multiply', ...VIEW, ...VIEW, ...VIEW),
  publicKey: symbol('public_key', ...VIEW, ...VIEW),
  signingKey: symbol('signing_key', ...VIEW, ...VIEW),
  sign: symbol('sign', ...VIEW, ...VIEW, ...VIEW),
  verify: symbol('verify', ...VIEW, ...VIEW, ...VIEW),
  sha512: symbol('sha512', ...VIEW, ...VIEW),
  accelerated: symbol('accelerated'),
  fillRandom: symbol('fill_random', ...VIEW),
  equal: symbol('equal', ...VIEW, ...VIEW),
  hashNow: symbol('hash_now', ...VIEW, ...VIEW, ...VIEW, 'f64'),
  submit: symbol('submit', ...VIEW, ...VIEW, 'u32', 'u32', 'f64', 'f64'),
  cancel: symbol('cancel', 'u32', 'u32'),
  takeNotice: symbol('take_notice', ...VIEW, 'u32'),
  configure: symbol('configure', ...VIEW, 'u32', 'u32'),
  openMailbox: symbol('open_mailbox', 'u32'),
  waitForMail: { ...symbol('wait_for_mail', 'u32'), nonblocking: true },
} as const;

function open(): Functions<typeof SIGNATURES> {
  const { os, arch, env } = Deno.build;
  const platform = `${os === 'windows' ? 'win32' : os}-${arch === 'aarch64' ? 'arm64' : 'x64'}${env === 'musl' ? '-musl' : ''}`;
  const ownFolder = /dist[\\/]crypto[\\/]deno$/;
  if (!ownFolder.test(import.meta.dirname)) throw bundledError();
  const prebuilds = import.meta.dirname.replace(ownFolder, 'prebuilds');
  const file = `${prebuilds}/${platform}/crypto.node`;
  try {
    return Deno.dlopen(file, SIGNATURES).symbols;
  } catch (cause) {
    if ((cause as Error).name === 'NotCapable') {
      const message = `stanchion/crypto may not load its library. Run Deno with --allow-ffi=${prebuilds}`;
      throw new StanchionError('ERR_STANCHION_CRYPTO_FFI', message, { cause });
    }
    const remedy = 'Run `npm run build` in a clone on this machine.';
    throw new StanchionError('ERR_STANCHION_NO_BINARY', `Cannot load ${file}: ${cause}. ${remedy}`, { cause });
  }
}

export const library = open();
