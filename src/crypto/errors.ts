import type { ErrorCode } from '../kernel/codes.js';
import { StanchionError } from '../kernel/errors.js';
import { Status } from './backend.js';

/** Names a value's type and never its contents, which may be a secret. */
function typeOf(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  const type = typeof value === 'object' ? Object.prototype.toString.call(value).slice(8, -1) : typeof value;
  return `${/^[aeio]/i.test(type) ? 'an' : 'a'} ${type}`;
}

export function typeError(message: string): TypeError {
  return Object.assign(new TypeError(message), { code: 'ERR_STANCHION_CRYPTO_TYPE' satisfies ErrorCode });
}

export function wrongType(name: string, expected: string, value: unknown): TypeError {
  return typeError(`The ${name} must be ${expected}, not ${typeOf(value)}.`);
}

export function rangeError(code: ErrorCode, message: string): RangeError {
  return Object.assign(new RangeError(message), { code });
}

/** The error that Node's own APIs give for an AbortSignal. */
export function abortError({ reason }: AbortSignal): Error {
  const error = new Error('The operation was aborted', { cause: reason });
  return Object.assign(error, { name: 'AbortError', code: 'ABORT_ERR' });
}

export function errorFor(status: Status): Error {
  switch (status) {
    case Status.WeakKey:
      return new StanchionError(
        'ERR_STANCHION_CRYPTO_WEAK_KEY',
        'The public key has low order, so anyone could work out the shared key. Refuse this peer.',
      );
    case Status.QueueFull:
      return new StanchionError(
        'ERR_STANCHION_BCRYPT_QUEUE_FULL',
        'Too many bcrypt hashes are waiting. Try again later, or raise the limit with bcrypt.configure({ queueLimit }).',
      );
    case Status.Unavailable:
      return new StanchionError(
        'ERR_STANCHION_CRYPTO_UNAVAILABLE',
        "The system refused a thread or random bytes. Check the process's limits and its seccomp profile.",
      );
    default:
      return new StanchionError(
        'ERR_STANCHION_CRYPTO_INTERNAL',
        `The native code failed with status ${status}. This is a bug in Stanchion: please report it.`,
      );
  }
}

export function expectOk(status: Status): void {
  if (status !== Status.Ok) throw errorFor(status);
}

/** False for a forgery or a wrong password. Any other failure throws. */
export function matched(status: Status): boolean {
  if (status === Status.Ok) return true;
  if (status === Status.Mismatch) return false;
  throw errorFor(status);
}
