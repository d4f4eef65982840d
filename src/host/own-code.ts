// Gives the text and the compiled code of Stanchion's own files, with as little work at start-up as possible.
//
// The text of everything that a server may load is read at once from one bundle, which the build makes from the files
// in dist/. So a file that first runs much later, such as at the first timeout, needs neither a free descriptor nor the
// package on disk, which a deploy may have removed or replaced.
//
// Compiling that text would be about half of what Stanchion adds to start-up, so V8's code for it is cached. The cache
// lies beside the bundle, and so only those who could rewrite the code itself can write it. save-code.ts makes it.
//
// This file loads before kernel/intrinsics.ts, so the build does not harden it, and it captures what it calls later.
import { readFileSync, statSync } from 'node:fs';
import { join, sep } from 'node:path';
import { compileFunction } from 'node:vm';
import { type Archive, openArchive } from './archive.js';

// Captured before any guard wraps them.
const read = readFileSync;
const compile = compileFunction;
const { apply } = Reflect;
const { slice, replaceAll } = String.prototype;
const { toString: bufferToString } = Buffer.prototype;

const PARAMETERS = ['exports', 'require', 'module', '__filename', '__dirname'];
/** The start of V8's cached code names its version and flags. It refuses code that was made under others. */
const V8_HEADER_BYTES = 20;
const WRITABLE_BY_OTHERS = 0o022;

export type ModuleFunction = (exports: object, require: unknown, module: unknown, file: string, folder: string) => void;
type Checksum = (data: Uint8Array | string, soFar: number) => number;

const folder = join(__dirname, '..');
const bundleBytes = read(join(folder, 'bundle.txt'));
const bundle = openArchive(bundleBytes);

/** `node:zlib` would load streams and a dozen other modules. Node's --permission hides the binding. */
function findChecksum(): Checksum | undefined {
  // With this flag, asking would print a warning that the program never earned.
  const warns = (process as unknown as { binding: Function }).binding.name === 'deprecated';
  if (process.env.STANCHION_CODE_CACHE === 'off' || process.permission || warns) return undefined;
  return (process as unknown as { binding(name: string): { crc32?: Checksum } }).binding('zlib').crc32;
}

const checksum = findChecksum();
const thisNode = `${process.execPath} ${process.version} ${process.arch}`;
const cachePrefix = join(folder, `node-${process.version}-`);

/** Each build of Node and each set of V8 flags has a cache of its own. The program can change the flags as it runs. */
export function cacheFileNow(): string {
  const options = { __proto__: null, produceCachedData: true };
  const header = apply(bufferToString, compile('', [], options).cachedData, ['hex', 0, V8_HEADER_BYTES]);
  return `${cachePrefix}${checksum!(thisNode + header, 0)}.cache`;
}

/** Where the cache is, and what its first four bytes must be, given the rest. Undefined if the cache is off. */
export const codeCache = checksum && {
  file: cacheFileNow(),
  folderOwner: statSync(folder).uid,
  /** Covers the bundle too, so a cache of any other release is as good as damaged. V8 itself checks neither. */
  checksumOf: ((ofBundle) => (pieces: Buffer[]) => {
    let sum = ofBundle;
    for (let at = 0; at < pieces.length; at++) sum = checksum(pieces[at]!, sum);
    return sum;
  })(checksum(bundleBytes, 0)),
};

function openCache({ file, folderOwner, checksumOf }: NonNullable<typeof codeCache>): Archive | undefined {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    const isAsSafeAsCode =
      stats && (stats.uid === folderOwner || stats.uid === 0) && !(stats.mode & WRITABLE_BY_OTHERS);
    if (!isAsSafeAsCode || !stats.isFile()) return undefined;
    const bytes = read(file);
    const archive = bytes.subarray(4);
    return bytes.readUInt32LE(0) === checksumOf([archive]) ? openArchive(archive) : undefined;
  } catch {
    // The source is compiled instead.
    return undefined;
  }
}

/** What has been compiled from the bundle, and what the cache held. save-code.ts clears both once it has run. */
export const compiled = {
  functions: Object.create(null) as Record<string, ModuleFunction> | undefined,
  cached: codeCache && openCache(codeCache),
  isAllFromCache: true,
};

function nameOf(filename: string): string {
  const name: string = apply(slice, filename, [folder.length + 1]);
  return sep === '/' ? name : apply(replaceAll, name, [sep, '/']);
}

/** The text of one of Stanchion's files. Those that only commands need are not in the bundle. */
export function ownSource(filename: string): string {
  const bytes = bundle.bytesOf(nameOf(filename));
  return bytes ? apply(bufferToString, bytes, ['utf8']) : read(filename, 'utf8');
}

/** Compiles one of Stanchion's files as a CommonJS module, for this realm or for `parsingContext`. */
export function compileOwnFile(filename: string, source: string, parsingContext?: object): ModuleFunction {
  const name = nameOf(filename);
  const cachedData = compiled.cached?.bytesOf(name);
  const options = { __proto__: null, filename, cachedData, parsingContext };
  const run = compile(source, PARAMETERS, options) as ModuleFunction & { cachedDataRejected?: boolean };
  if (compiled.functions && bundle.places[name]) {
    compiled.functions[name] = run;
    if (!cachedData || run.cachedDataRejected) compiled.isAllFromCache = false;
  }
  return run;
}
