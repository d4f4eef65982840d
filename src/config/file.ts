import fs from 'node:fs';
import path from 'node:path';
import type { Node, ParseError } from 'jsonc-parser';
import { unguarded } from '../host/wrap.js';
import { StanchionError } from '../kernel/errors.js';
import { printable } from '../kernel/printable.js';
import { plainJsonTree } from './plain-json.js';
import { type Config, configShape } from './schema.js';
import { read } from './shape.js';

const MAX_BYTES = 4 * 1024 * 1024;
const MAX_DEPTH = 32;

const SYNTAX_ADVICE: Record<string, string> = {
  InvalidSymbol: 'Unexpected text. Put keys and text in straight "double quotes".',
  InvalidEscapeCharacter: 'A backslash must be doubled. In a path, / works on every system.',
  PropertyNameExpected: 'Expected a key in "double quotes".',
  ValueExpected: 'Expected a value.',
  ColonExpected: 'Add a colon after the key.',
  CommaExpected: 'Add a comma before this.',
  CloseBraceExpected: 'Add the missing }.',
  CloseBracketExpected: 'Add the missing ].',
  EndOfFileExpected: 'Remove what follows the last }.',
  UnexpectedEndOfComment: 'Close the comment with */.',
  UnexpectedEndOfString: 'Close the text with ".',
};

function invalid(where: string, problem: string): StanchionError {
  return new StanchionError('ERR_STANCHION_CONFIG', printable(`${where}: ${problem}`));
}

/** Windows PowerShell writes UTF-16 when output is redirected. */
export function encodingOf(bytes: Uint8Array): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf-16le';
  return bytes[0] === 0xfe && bytes[1] === 0xff ? 'utf-16be' : 'utf-8';
}

/** The file's text, without its byte order mark. */
export function readConfigText(file: string): string {
  let bytes: Buffer;
  try {
    const stats = unguarded(fs.statSync)(file);
    if (!stats.isFile()) throw invalid(file, 'This is not a regular file. Name a stanchion.json file.');
    if (stats.size > MAX_BYTES) throw invalid(file, 'The file is over 4 MiB. Grant folders, not each file in them.');
    bytes = unguarded(fs.readFileSync)(file);
  } catch (error) {
    if (error instanceof StanchionError) throw error;
    throw invalid(file, `Cannot read the file (${(error as NodeJS.ErrnoException).code}). Check its path and mode.`);
  }
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch {
    throw invalid(file, 'The file is not valid UTF-8. Save it as UTF-8.');
  }
}

/** Takes comments and trailing commas, and says where a mistake is. */
function parseCarefully(source: string, file: string): Config {
  const { parseTree, printParseErrorCode, visit } = require('jsonc-parser') as typeof import('jsonc-parser');
  const reject = ({ offset }: Pick<Node, 'offset'>, problem: string): never => {
    const lines = source.slice(0, offset).split(/\r\n?|\n/);
    throw invalid(`${file}:${lines.length}:${lines.at(-1)!.length + 1}`, problem);
  };
  const options = { allowTrailingComma: true };

  // The parser recurses, so the depth is checked on a pass that can stop early.
  let depth = 0;
  const enter = (offset: number): void => {
    if (++depth > MAX_DEPTH) reject({ offset }, `Nested more than ${MAX_DEPTH} levels deep. Remove the extra levels.`);
  };
  const leave = (): void => void depth--;
  visit(source, { onObjectBegin: enter, onArrayBegin: enter, onObjectEnd: leave, onArrayEnd: leave }, options);

  const errors: ParseError[] = [];
  const tree = parseTree(source, errors, options);
  if (source.trim() === '') reject({ offset: 0 }, 'The file is empty. Write {} to use the defaults.');
  for (const error of errors) {
    const name = printParseErrorCode(error.error);
    reject(error, SYNTAX_ADVICE[name] ?? `This is not valid JSON (${name}).`);
  }
  return read(configShape, tree!, { key: '', folder: path.dirname(file), reject });
}

export function parseConfig(source: string, file: string): Config {
  const reject = (): never => {
    throw new RangeError('this tree has no positions');
  };
  try {
    return read(configShape, plainJsonTree(source, MAX_DEPTH), { key: '', folder: path.dirname(file), reject });
  } catch {
    return parseCarefully(source, file);
  }
}

export function loadConfig(file: string): Config {
  return parseConfig(readConfigText(file), path.resolve(file));
}
