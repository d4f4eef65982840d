import {
  FILE_OPERATIONS,
  type FileOperation,
  STREAM_OPERATIONS,
  UNPOOLED_FILE_OPERATIONS,
} from '../../io/file-operations.js';

export interface FileMember extends FileOperation {
  member: string;
}

const formsOf = (name: string): string[] => {
  const forms = [`fs.${name}`, `fs.${name}Sync`, `fs.promises.${name}`];
  if (name === 'realpath') forms.push('fs.realpath.native', 'fs.realpathSync.native');
  return name === 'watchFile' ? [...forms, 'fs.unwatchFile'] : forms;
};

/** Every function of `fs` that takes a file, in each of its forms. Some exist only on newer Node lines. */
export const FILE_MEMBERS: readonly FileMember[] = [
  ...[...FILE_OPERATIONS, ...UNPOOLED_FILE_OPERATIONS].flatMap((operation) =>
    formsOf(operation.name).map((member) => ({ ...operation, member })),
  ),
  ...STREAM_OPERATIONS.map((operation) => ({ ...operation, member: `fs.${operation.name}` })),
].filter(({ files }) => files.length > 0);
