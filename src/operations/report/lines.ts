import fs from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { StanchionError } from '../../kernel/errors.js';
import { printable } from '../../kernel/printable.js';

/** Room for the `permissions` event of the largest config. */
const MAX_LINE = 8 * 1024 * 1024;

/** Yields a file's bytes. `-` is standard input, and a name that ends in .gz is unpacked. */
function open(file: string): AsyncIterable<Buffer> {
  if (file === '-') return process.stdin;
  const bytes = fs.createReadStream(file);
  return file.endsWith('.gz') ? pipeline(bytes, createGunzip(), () => {}) : bytes;
}

/** Calls `onLine` for each line, with undefined for one too long to hold. Memory does not grow with the file. */
export async function readLines(file: string, onLine: (line: string | undefined) => void): Promise<void> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let unfinished: string | undefined = '';
  const join = (text: string): string | undefined =>
    unfinished === undefined || unfinished.length + text.length > MAX_LINE ? undefined : unfinished + text;
  const take = (text: string): void => {
    const pieces = text.split('\n');
    const last = pieces.pop()!;
    for (const piece of pieces) {
      onLine(join(piece));
      unfinished = '';
    }
    unfinished = join(last);
  };
  try {
    for await (const chunk of open(file)) {
      // Windows PowerShell writes UTF-16 when output is redirected.
      decoder ??= new TextDecoder(chunk[0] === 0xff && chunk[1] === 0xfe ? 'utf-16le' : 'utf-8');
      take(decoder.decode(chunk, { stream: true }));
    }
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === undefined) throw error;
    const problem = `Cannot read ${file} (${code}). Name a file that \`stanchion run --log FILE\` wrote.`;
    throw new StanchionError('ERR_STANCHION_REPORT_INPUT', printable(problem), { cause: error });
  }
  if (unfinished !== '') onLine(unfinished);
}
