import { StanchionError } from '../../kernel/errors.js';
import { Bytes, checkBytes, copyStart, isBytes, startOf, wipe } from '../bytes.js';
import { rangeError, typeError, wrongType } from '../errors.js';
import type { BcryptOptions } from './types.js';

export const MAX_PASSWORD_BYTES = 72;
export const SALT_LENGTH = 29;
const SALT = /^\$2[aby]\$(0[4-9]|[12]\d|3[01])\$[./A-Za-z\d]{22}(?:[./A-Za-z\d]{31})?$/;

export const isSaltOrHash = (text: string): boolean => SALT.test(text);
export const isHash = (text: string): boolean => text.length > SALT_LENGTH && SALT.test(text);

export function checkSetting(text: unknown, name: 'salt' | 'hash', isValid: (text: string) => boolean): string {
  if (typeof text !== 'string') throw wrongType(name, 'a string', text);
  if (isValid(text)) return text;
  // The text stays out of the message: with swapped arguments, it is the password.
  throw new StanchionError(
    'ERR_STANCHION_BCRYPT_FORMAT',
    `The ${name} is not in bcrypt's format: $2a$, $2b$ or $2y$, a cost from 04 to 31, $, and ` +
      `${name === 'salt' ? 22 : 53} characters. It is ${text.length} long. ` +
      'Check the order of the arguments, and that storage did not cut or pad it.',
  );
}

export function checkCost(cost: unknown): number {
  if (typeof cost !== 'number') throw wrongType('cost', 'a number', cost);
  if (Number.isInteger(cost) && cost >= 4 && cost <= 31) return cost;
  throw rangeError('ERR_STANCHION_BCRYPT_COST', `The cost must be a whole number from 4 to 31, not ${cost}.`);
}

/** Reads each option once. A misspelt one is refused, since it would otherwise drop a limit without a word. */
export function checkNames<Options extends object>(options: Options | undefined, names: string[]): Partial<Options> {
  if (options === undefined) return {};
  if (typeof options !== 'object' || options === null) throw wrongType('options', 'an object', options);
  const unknown = Object.keys(options).find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw typeError(`There is no option ${JSON.stringify(unknown)} here. Use ${names.join(', ')}.`);
  return { ...options };
}

export function optionError(name: string, expected: string, value: unknown): Error {
  if (typeof value !== 'number') return wrongType(`option ${name}`, 'a number', value);
  return rangeError('ERR_STANCHION_CRYPTO_OPTION', `The option ${name} must be ${expected}, not ${value}.`);
}

export const SYNC_OPTIONS = ['legacyTruncation', 'timeoutMs'];
export const ASYNC_OPTIONS = [...SYNC_OPTIONS, 'signal'];

export interface Options {
  legacyTruncation: boolean;
  timeoutMs: number;
  signal: AbortSignal | undefined;
}

export function checkOptions(options: BcryptOptions | undefined, names: string[]): Options {
  const { legacyTruncation = false, timeoutMs = Infinity, signal } = checkNames(options, names);
  if (typeof legacyTruncation !== 'boolean') throw wrongType('option legacyTruncation', 'a boolean', legacyTruncation);
  if (typeof timeoutMs !== 'number' || !(timeoutMs > 0)) throw optionError('timeoutMs', 'above 0', timeoutMs);
  if (signal !== undefined && typeof signal?.addEventListener !== 'function') {
    throw wrongType('option signal', 'an AbortSignal', signal);
  }
  return { legacyTruncation, timeoutMs, signal };
}

const encoder = new TextEncoder();
export const toBytes = (text: string): Uint8Array => encoder.encode(text);

/** One more than fits tells a long password from one that just fits. */
const UNITS_TO_READ = MAX_PASSWORD_BYTES + 1;
/** UTF-8 takes at most three bytes for each UTF-16 unit. */
const scratch = new Bytes(UNITS_TO_READ * 3);

/** Lends `use` a private copy of up to 72 bytes of the password, and wipes it after. The rest is never encoded. */
export function withPassword<Result>(
  password: unknown,
  use: (bytes: Uint8Array, truncated: boolean) => Result,
): Result {
  let length: number;
  if (typeof password === 'string') {
    length = encoder.encodeInto(password.slice(0, UNITS_TO_READ), scratch).written;
  } else if (isBytes(password)) {
    length = Math.min(checkBytes(password, 'password'), UNITS_TO_READ);
    copyStart(scratch, password, length);
  } else {
    throw wrongType('password', 'a string, Uint8Array or Buffer', password);
  }
  try {
    return use(startOf(scratch, Math.min(length, MAX_PASSWORD_BYTES)), length > MAX_PASSWORD_BYTES);
  } finally {
    wipe(scratch);
  }
}
