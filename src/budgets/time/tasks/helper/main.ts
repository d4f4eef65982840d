// The helper process. It makes one long call at a time, and is killed if the call runs over.
import crypto from 'node:crypto';
import fs from 'node:fs';
import { promisify } from 'node:util';
import zlib from 'node:zlib';
import { loadNative } from '../../../../host/native.js';
import type { AnyFunction } from '../../../../kernel/primordials.js';
import { type HelperReply, type HelperRequest, type PackedKey, decode, encode } from './wire.js';

const SOCKET = 0;
const MOST_AT_ONCE = 1 << 30;

const functionsOf = (module: object): Record<string, AnyFunction> => module as Record<string, AnyFunction>;

function pack(key: unknown, type: 'spki' | 'pkcs8'): PackedKey {
  return key instanceof crypto.KeyObject ? { der: key.export({ type, format: 'der' }) } : { encoded: key };
}

const CALLS: Record<string, AnyFunction> = {
  crypto: (name: string, ...args: unknown[]) => functionsOf(crypto)[name]!(...args),
  keyPair(type: 'rsa', options: crypto.RSAKeyPairKeyObjectOptions) {
    const { publicKey, privateKey } = crypto.generateKeyPairSync(type, options);
    return [pack(publicKey, 'spki'), pack(privateKey, 'pkcs8')];
  },
  diffieHellmanPrime: (bits: number, generator: number) => crypto.createDiffieHellman(bits, generator).getPrime(),
  checkDiffieHellman: (prime: Buffer) => void crypto.createDiffieHellman(prime),
  async deriveBits(algorithm: crypto.webcrypto.Pbkdf2Params, format: 'raw', secret: Buffer, bits: number) {
    const key = await crypto.subtle.importKey(format, secret as never, algorithm.name, false, ['deriveBits']);
    return crypto.subtle.deriveBits(algorithm, key, bits);
  },
  async zlib(name: string, input: Buffer, options: object) {
    // The two forms do not always give the same bytes.
    const call = name.endsWith('Sync') ? functionsOf(zlib)[name]! : promisify(functionsOf(zlib)[name]!);
    const { buffer, engine } = await call(input, { ...options, info: true });
    return [buffer, engine.bytesWritten];
  },
};

function transfer(move: typeof fs.readSync | typeof fs.writeSync, bytes: Buffer): Buffer {
  for (let done = 0; done < bytes.length;) {
    const count = (move as typeof fs.readSync)(SOCKET, bytes, done, Math.min(bytes.length - done, MOST_AT_ONCE), null);
    if (count === 0) process.exit();
    done += count;
  }
  return bytes;
}

function send(message: Buffer): void {
  const header = Buffer.alloc(8);
  header.writeBigUInt64LE(BigInt(message.length));
  transfer(fs.writeSync, header);
  transfer(fs.writeSync, message);
}

async function perform({ name, args }: HelperRequest): Promise<HelperReply> {
  try {
    return { value: await CALLS[name]!(...args) };
  } catch (thrown) {
    const error = thrown as Error;
    if (!(error instanceof DOMException)) return { error, fields: { ...error } };
    return { error: new Error(error.message), fields: { domException: error.name } };
  }
}

async function serve(): Promise<never> {
  loadNative<{ exitWithParent(): void }>('tasks').exitWithParent();
  send(Buffer.alloc(0));
  for (;;) {
    const length = Number(transfer(fs.readSync, Buffer.alloc(8)).readBigUInt64LE());
    const request = transfer(fs.readSync, Buffer.allocUnsafeSlow(length));
    const reply = encode(await perform(decode(request)));
    send(reply);
    // The helper lingers, and passwords and keys should not.
    request.fill(0);
    reply.fill(0);
  }
}

void serve();
