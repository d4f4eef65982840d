// Writes the cache that own-code.ts reads. It runs once, when the program first listens or else as it exits. By then V8
// has compiled the functions that start-up needs, and no client is waiting.
import fs from 'node:fs';
import { addResults, forgetResults, hasNewResults, mayWriteCache } from './cached-results.js';
import { interrupt } from './interrupt.js';
import { cacheFileNow, codeCache, compiled } from './own-code.js';
import { attempt } from './paths.js';
import { unguarded } from './wrap.js';
import { archivePieces } from './write-archive.js';

const open = unguarded(fs.openSync);
const write = unguarded(fs.writevSync);
const close = unguarded(fs.closeSync);
const rename = unguarded(fs.renameSync);
const unlink = unguarded(fs.unlinkSync);

/** An empty entry with this name says that a server wrote the cache. A job has run fewer of the same files' functions. */
const BY_SERVER = 'made by a server';

const hasAllCode = (isServer: boolean): boolean =>
  compiled.isAllFromCache && (!isServer || compiled.cached?.places[BY_SERVER] !== undefined);

/** It keeps what the old cache had for files that this program did not load. */
function collectCode(isServer: boolean): Map<string, Buffer> {
  const { cached, functions } = compiled;
  const code = new Map(cached && Object.keys(cached.places).map((name) => [name, cached.bytesOf(name)!]));
  addResults(code);
  for (const [name, run] of hasAllCode(isServer) ? [] : Object.entries(functions!)) {
    const bytes = interrupt().compiledCodeOf(run);
    if (bytes) code.set(name, bytes);
  }
  return isServer ? code.set(BY_SERVER, Buffer.alloc(0)) : code;
}

/** Other processes see the whole of the old file or of the new one. */
function writeCache({ file, checksumOf }: NonNullable<typeof codeCache>, isServer: boolean): void {
  // In a container every run has the same process id, and a run that was killed may have left its draft.
  const draft = `${file}.${process.pid}-${Date.now()}.cache`;
  const fd = open(draft, 'wx', 0o644);
  try {
    const pieces = archivePieces(collectCode(isServer));
    const head = Buffer.alloc(4);
    head.writeUInt32LE(checksumOf(pieces));
    const size = pieces.reduce((sum, { length }) => sum + length, head.length);
    if (write(fd, [head, ...pieces]) === size) rename(draft, file);
  } finally {
    close(fd);
    attempt(() => unlink(draft));
  }
}

/** Saves the compiled code and the results of cached-results.ts, if the cache lacks any. A failure costs the next start some time, and is not reported. */
export function saveCompiledCode(isServer: boolean): void {
  if (!compiled.functions) return;
  const cache = codeCache;
  if (cache && (!hasAllCode(isServer) || hasNewResults()) && mayWriteCache()) {
    attempt(() => cache.file === cacheFileNow() && writeCache(cache, isServer));
  }
  compiled.functions = compiled.cached = undefined;
  forgetResults();
}
