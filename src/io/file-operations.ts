// Node's file operations, and which of their arguments name a file.

export type Access = 'read' | 'write';

/**
 * What an argument names. `open` is a path whose access depends on the flags that follow it.
 * `link` marks a call that acts on a symbolic link itself and not on its target.
 */
export interface FileArgument {
  index: number;
  names: 'path' | 'fd' | 'path-or-fd';
  access: Access | 'open';
  link?: true;
}

/**
 * One file operation. `fs[name]` reports errors to its callback, `fs[name + 'Sync']` throws and
 * `fs.promises[name]` rejects; each form exists only where Node has it.
 */
export interface FileOperation {
  name: string;
  files: FileArgument[];
}

const path = (access: FileArgument['access'], index = 0): FileArgument => ({ index, names: 'path', access });
const link = (access: Access, index = 0): FileArgument => ({ ...path(access, index), link: true });
const fd = (access: Access): FileArgument => ({ index: 0, names: 'fd', access });
const either = (access: Access): FileArgument => ({ index: 0, names: 'path-or-fd', access });

const operations = (names: string, ...files: FileArgument[]): FileOperation[] =>
  names.split(' ').map((name) => ({ name, files }));

export const FILE_OPERATIONS: readonly FileOperation[] = [
  ...operations('access exists glob opendir readdir realpath stat statfs', path('read')),
  ...operations('lstat readlink', link('read')),
  ...operations('chmod chown mkdir mkdtemp truncate utimes', path('write')),
  ...operations('lchmod lchown lutimes rm rmdir unlink', link('write')),
  ...operations('open', path('open')),
  ...operations('readFile', either('read')),
  ...operations('appendFile writeFile', either('write')),
  ...operations('copyFile cp', path('read'), path('write', 1)),
  ...operations('link', path('write'), link('write', 1)),
  ...operations('rename', link('write'), link('write', 1)),
  ...operations('symlink', link('write', 1)),
  ...operations('fstat read readv', fd('read')),
  ...operations('fchmod fchown fdatasync fsync ftruncate futimes write writev', fd('write')),
  ...operations('close'),
];

/** Operations that lack some of the three forms above, or report errors in a way of their own. */
export const UNPOOLED_FILE_OPERATIONS: readonly FileOperation[] = [
  ...operations('openAsBlob watch watchFile', path('read')),
  ...operations('mkdtempDisposable mkstemp', path('write')),
];

/** These open their file later, by one of the operations above. */
export const STREAM_OPERATIONS: readonly FileOperation[] = [
  ...operations('createReadStream ReadStream FileReadStream', either('read')),
  ...operations('createWriteStream WriteStream FileWriteStream', either('write')),
];
