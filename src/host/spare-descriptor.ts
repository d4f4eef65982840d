// One descriptor is held from the start, so that a file can still be opened when the program has used up the others.
import fs from 'node:fs';
import { unguarded } from './wrap.js';

const open = unguarded(fs.openSync);
const close = unguarded(fs.closeSync);

function reserve(): number | undefined {
  try {
    return open('/dev/null', 'r');
  } catch {
    return undefined;
  }
}

let spare = reserve();

/** Runs `work`, which opens and closes one file. If no descriptor is free, it runs again with the spare one. */
export function withSpareDescriptor<Result>(work: () => Result): Result {
  spare ??= reserve();
  try {
    return work();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (spare === undefined || (code !== 'EMFILE' && code !== 'ENFILE')) throw error;
  }
  close(spare);
  try {
    return work();
  } finally {
    spare = reserve();
  }
}
