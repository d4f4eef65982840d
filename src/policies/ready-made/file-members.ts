import { FILE_OPERATIONS, type FileArgument, UNPOOLED_FILE_OPERATIONS } from '../../io/file-operations.js';
import { builtinModule } from '../builtin-module.js';

export interface FileMember {
  member: string;
  files: readonly FileArgument[];
}

const atPath = (access: FileArgument['access'], names: string): FileMember[] =>
  names.split(' ').map((name) => ({ member: `fs.${name}`, files: [{ index: 0, names: 'path', access }] }));

/** Every function of `fs` that takes a file, in each of its forms. Some exist only on newer Node lines. */
export const FILE_MEMBERS: readonly FileMember[] = [
  ...[...FILE_OPERATIONS, ...UNPOOLED_FILE_OPERATIONS].flatMap(({ name, files }) =>
    [`fs.${name}`, `fs.${name}Sync`, `fs.promises.${name}`].map((member) => ({ member, files })),
  ),
  ...atPath('read', 'createReadStream ReadStream FileReadStream realpath.native realpathSync.native unwatchFile'),
  ...atPath('write', 'createWriteStream WriteStream FileWriteStream'),
];

/** A path argument as text. Undefined for a descriptor, and for what Node will refuse anyway. */
export function pathText(value: unknown): string | undefined {
  if (typeof value === 'string') return value;
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  const isUrl = (value as URL | null | undefined)?.protocol === 'file:';
  return isUrl ? builtinModule('node:url').fileURLToPath(value as URL) : undefined;
}

const { O_WRONLY, O_RDWR, O_CREAT, O_TRUNC, O_APPEND } = builtinModule('node:fs').constants;

function opensForWriting(flags: unknown): boolean {
  if (typeof flags === 'number') return (flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC | O_APPEND)) !== 0;
  return typeof flags === 'string' && /[wa+]/.test(flags);
}

/** Whether this call changes the file that `file` describes. Even a read does, if its flags truncate. */
export function writes({ access }: FileArgument, [, second]: unknown[]): boolean {
  if (access !== 'read') return access === 'write' || opensForWriting(second);
  const options = second as { flag?: unknown; flags?: unknown } | null | undefined;
  return opensForWriting(options?.flag) || opensForWriting(options?.flags);
}
