// When a timeout is thrown inside a connection's listener and does not come out, someone caught it. If the program's
// callback did, the client library's parser ran on to its end, and the connection is sound. If the library did, the
// parser may have lost its place. V8 does not say who caught an error, so this reads the source of the functions that
// were on the stack. Where it cannot tell, it says that the program did not, which costs one connection.
import { framesAbove } from '../../identity/frames.js';
import { onModuleSource } from '../../loader/pipeline.js';
import { isInstalled } from '../../identity/packages.js';
import { apply, getPrototypeOf } from '../../kernel/primordials.js';

/** V8 keeps these same strings, so they cost no memory. The files may hold something else, such as TypeScript. */
const sources: Record<string, string | undefined> = Object.create(null);

/** Matches the start of a `catch` clause that has been made to pass a timeout on. */
let ignoringCatch: RegExp;

export function keepSources(passingCatch: RegExp): void {
  ignoringCatch = passingCatch;
  onModuleSource((source, { scriptName }) => (sources[scriptName] = source));
}

/** Empty where the stack cannot be had: when `Error` is frozen, the stack is full, or another trace is being formatted. */
export function currentFrames(): NodeJS.CallSite[] {
  try {
    return framesAbove(currentFrames, Infinity)?.filter((site) => !site.isAsync()) ?? [];
  } catch {
    return [];
  }
}

/** Where a frame's function starts, and where it is making its call. */
function placesOf(site: NodeJS.CallSite, source: string): { start: number; call: number } {
  // The site's own methods give places in the source as it was before it got its checkpoints.
  const { getEnclosingColumnNumber, getPosition } = getPrototypeOf(site) as NodeJS.CallSite;
  const lineBreaks = /\r\n?|[\n\u2028\u2029]/g;
  for (let line = site.getEnclosingLineNumber() ?? 1; line > 1; line--) lineBreaks.test(source);
  const start = lineBreaks.lastIndex + (apply(getEnclosingColumnNumber, site, []) ?? 1) - 1;
  return { start, call: apply(getPosition, site, []) };
}

/** The place after the block whose contents begin at `at`. Braces in strings and comments mostly come in pairs. */
function endOfBlock(source: string, at: number): number {
  for (let depth = 1; depth > 0 && at < source.length; at++) {
    if (source[at] === '{') depth++;
    else if (source[at] === '}') depth--;
  }
  return at;
}

/** An async function and a promise's executor catch too: they turn the error into a rejection. */
function mayCatch(site: NodeJS.CallSite): boolean {
  if (site.isConstructor() && site.getFunctionName() === 'Promise') return true;
  const source = sources[site.getFileName() ?? ''];
  if (source === undefined) return false;
  const { start, call } = placesOf(site, source);
  const soFar = source.slice(start, call);
  if (/^async\b/.test(soFar)) return true;
  const tries = /\btry\s*\{/g;
  while (tries.test(soFar)) {
    const end = endOfBlock(source, start + tries.lastIndex);
    const clause = source.slice(end);
    // A `catch` that ignores its error passes a timeout on, as a `finally` does.
    if (end > call && !/^\s*finally\b/.test(clause) && !ignoringCatch.test(clause)) return true;
  }
  return false;
}

function isProgram(site: NodeJS.CallSite): boolean {
  const file = site.getFileName() ?? '';
  return sources[file] !== undefined && !isInstalled(file);
}

/**
 * Call it as the listener returns, with the frames of the throw. True if the program's outermost function in that
 * listener, or anything that it called, can catch. The client's frames, which lie outside those, then ran to their end.
 */
export function programMayHaveCaught(framesAtThrow: NodeJS.CallSite[]): boolean {
  const inListener = framesAtThrow.slice(0, framesAtThrow.length - currentFrames().length);
  return inListener.slice(0, inListener.findLastIndex(isProgram) + 1).some(mayCatch);
}
