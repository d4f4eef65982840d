// How each call to Node's `fs` binding becomes a job for the pool, and how the reply becomes Node's result.
import { isNodeBefore } from '../../../../host/native.js';
import type { Path } from '../native.js';
import type { Reply } from '../pool.js';
import { binding } from './binding.js';

export interface FileJob {
  /** The pool's name for the operation, if it is not the binding's. */
  operation?: string;
  /** The name in Node's errors, if it is not the operation's. */
  syscall?: string;
  target: Path | number;
  destination?: Path;
  numbers?: [number, number?];
  position?: unknown;
  data?: Uint8Array;
  changes?: boolean;
  /** `shared` says that the caller uses the result at once, and may look for it in Node's shared array. */
  finish?(reply: Reply, shared: boolean): unknown;
  /** For errors that are an answer. */
  recover?(code: string): { value: unknown } | undefined;
}

type Encoding = BufferEncoding | 'buffer' | null | undefined;
/** Undefined leaves the call to Node, which will reject its arguments. */
// oxlint-disable-next-line no-explicit-any
type Translate = (...args: any[]) => FileJob | undefined;

const count = ({ result }: Reply): number => result;
const bytesOf = (view: ArrayBufferView): Uint8Array => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
const decode = (bytes: Buffer, encoding: Encoding): string | Buffer =>
  encoding === 'buffer' ? Buffer.from(bytes) : bytes.toString(encoding || 'utf8');
const isMode = (mode: unknown): boolean => mode == null || (typeof mode === 'number' && mode >= 0 && mode <= 7);

/** Where each of Node's fields lies in libuv's structure. */
const STAT_FIELDS = [0, 1, 2, 3, 4, 5, 8, 6, 7, 9, 12, 13, 14, 15, 16, 17, 18, 19];
/** Newer Nodes add the fragment size, which libuv keeps last, as the third field. */
const STATFS_FIELDS = binding.statFsValues.length > 7 ? [0, 1, 7, 2, 3, 4, 5, 6] : [0, 1, 2, 3, 4, 5, 6];

function numbersOf({ bytes }: Reply, fields: number[], bigint: boolean): Float64Array | BigInt64Array {
  if (bigint) return BigInt64Array.from(fields, (field) => bytes.readBigInt64LE(field * 8));
  // Times, from field 12 on, are signed.
  const read = (field: number): bigint => bytes[field < 12 ? 'readBigUInt64LE' : 'readBigInt64LE'](field * 8);
  return Float64Array.from(fields, (field) => Number(read(field)));
}

const stat =
  (...absent: string[]): Translate =>
  (target, bigint, _request, throwIfNoEntry) => ({
    target,
    finish(reply, shared) {
      const values = numbersOf(reply, STAT_FIELDS, bigint === true);
      if (!shared) return values;
      const array = bigint === true ? binding.bigintStatValues : binding.statValues;
      array.set(values as never);
      return array;
    },
    recover: (code) => (throwIfNoEntry === false && absent.includes(code) ? { value: undefined } : undefined),
  });

function entriesOf({ bytes }: Reply, encoding: Encoding): [names: (string | Buffer)[], types: number[]] {
  const entries: ReturnType<typeof entriesOf> = [[], []];
  for (let start = 0, end; start < bytes.length; start = end + 1) {
    end = bytes.indexOf(0, start + 1);
    entries[0].push(decode(bytes.subarray(start + 1, end), encoding));
    entries[1].push(bytes[start]!);
  }
  return entries;
}

const change =
  (arity: number, syscall?: string): Translate =>
  (target, ...rest) => ({ target, syscall, numbers: rest.slice(0, arity) as [number], changes: true });
const between: Translate = (target, destination) => ({ target, destination, changes: true });
const text: Translate = (target, encoding) => ({ target, finish: ({ bytes }) => decode(bytes, encoding) });

const open =
  (wrap: (fd: number) => unknown): Translate =>
  (target, flags, mode) => ({
    operation: 'open',
    target,
    numbers: [flags, mode],
    changes: (flags & 3) !== 0,
    finish: ({ result }) => wrap(result),
  });

function read(target: number, views: Uint8Array[], position: unknown): FileJob {
  const length = views.reduce((sum, view) => sum + view.length, 0);
  function finish({ result, bytes }: Reply): number {
    let offset = 0;
    // A buffer that was transferred meanwhile is empty, and takes nothing.
    for (const view of views) if (view.length > 0) view.set(bytes.subarray(offset, (offset += view.length)));
    return result;
  }
  return { operation: 'read', target, numbers: [Math.min(length, 2 ** 31 - 1)], position, finish };
}

const write = (target: number, data: Uint8Array, position: unknown): FileJob => ({
  operation: 'write',
  target,
  data,
  position,
  changes: true,
  finish: count,
});

const slice = (view: ArrayBufferView, offset?: number | null, length?: number | null): Uint8Array =>
  bytesOf(view).subarray(offset ?? 0, typeof length === 'number' ? (offset ?? 0) + length : undefined);

export const OPERATIONS: Record<string, Translate> = {
  access: (target, mode) => (isMode(mode) ? { target, numbers: [mode ?? 0] } : undefined),
  existsSync: (target) => ({ operation: 'access', target, finish: () => true, recover: () => ({ value: false }) }),
  stat: isNodeBefore(22, 15) ? stat('ENOENT') : stat('ENOENT', 'ENOTDIR'),
  lstat: stat('ENOENT'),
  fstat: stat(),
  statfs: (target, bigint) => ({ target, finish: (reply) => numbersOf(reply, STATFS_FIELDS, bigint === true) }),
  readlink: text,
  realpath: text,
  readdir: (target, encoding, withTypes) => ({
    target,
    syscall: 'scandir',
    finish: (reply) => (withTypes ? entriesOf(reply, encoding) : entriesOf(reply, encoding)[0]),
  }),

  open: open((fd) => fd),
  openFileHandle: open((fd) => new binding.FileHandle(fd)),
  close: (target) => ({ target }),
  read: (fd, buffer, offset, length, position) => read(fd, [slice(buffer, offset, length)], position),
  readBuffers: (fd, buffers, position) => read(fd, buffers.map(bytesOf), position),
  writeBuffer: (fd, buffer, offset, length, position) => write(fd, slice(buffer, offset, length), position),
  writeBuffers: (fd, buffers, position) => write(fd, Buffer.concat(buffers.map(bytesOf)), position),
  writeString: (fd, string, position, encoding) =>
    write(fd, Buffer.from(string, Buffer.isEncoding(encoding) ? encoding : 'utf8'), position),

  chmod: change(1),
  fchmod: change(1),
  chown: change(2),
  fchown: change(2),
  lchown: change(2),
  utimes: change(2, 'utime'),
  futimes: change(2, 'futime'),
  lutimes: change(2, 'lutime'),
  ftruncate: change(1),
  fsync: change(0),
  fdatasync: change(0),
  rmdir: change(0),
  unlink: change(0),
  link: between,
  rename: between,
  symlink: (target, destination, flags) => ({ target, destination, numbers: [flags], changes: true }),
  copyFile: (target, destination, mode) =>
    isMode(mode) ? { target, destination, syscall: 'copyfile', numbers: [mode ?? 0], changes: true } : undefined,
  mkdir: (target, mode, recursive) => ({
    target,
    numbers: [mode, Number(recursive)],
    changes: true,
    finish: ({ bytes }) => (bytes.length > 0 ? bytes.toString() : undefined),
  }),
  mkdtemp: (prefix, encoding) => ({
    ...text(Buffer.concat([Buffer.from(prefix), Buffer.from('XXXXXX')]), encoding)!,
    changes: true,
  }),
};
