// Tells who can have caught a timeout that never came out of a connection's listener: the program, or its client
// library. V8 does not say, so this reads the functions that were on the stack.
import { callSites } from '../../host/call-sites.js';
import { onModuleSource } from '../../host/module-source.js';
import { installedName } from '../../host/package-name.js';
import { apply, getPrototypeOf } from '../../kernel/primordials.js';

const { isArray } = Array;

/** V8 keeps these same strings, so they cost no memory. The files may hold something else, such as TypeScript. */
const sources: Record<string, string | undefined> = Object.create(null);

export function keepSources(): void {
  onModuleSource((source, { scriptName }) => (sources[scriptName] = source));
}

/** Empty where the stack cannot be had: when `Error` is frozen, the stack is full, or another trace is being formatted. */
export function currentFrames(): NodeJS.CallSite[] {
  try {
    const sites = callSites(Infinity);
    return isArray(sites) ? sites.filter((site) => !site.isAsync()) : [];
  } catch {
    return [];
  }
}

/** The text of a frame's function, from its start to the call that it is making. */
function textSoFar(site: NodeJS.CallSite): string {
  const source = sources[site.getFileName() ?? ''] ?? '';
  // The site's own methods give places in the source as it was before it got its checkpoints.
  const { getEnclosingColumnNumber, getPosition } = getPrototypeOf(site) as NodeJS.CallSite;
  const lineBreaks = /\r\n?|[\n\u2028\u2029]/g;
  for (let line = site.getEnclosingLineNumber() ?? 1; line > 1; line--) if (!lineBreaks.test(source)) return '';
  const start = lineBreaks.lastIndex + (apply(getEnclosingColumnNumber, site, []) ?? 1) - 1;
  return source.slice(start, apply(getPosition, site, []));
}

/** An async function and a promise's executor catch too: they turn the error into a rejection. */
function mayCatch(site: NodeJS.CallSite): boolean {
  if (site.isConstructor() && site.getFunctionName() === 'Promise') return true;
  return /^async\b|\btry\s*\{/.test(textSoFar(site));
}

function isProgram(site: NodeJS.CallSite): boolean {
  const file = site.getFileName() ?? '';
  return sources[file] !== undefined && installedName(file) === undefined;
}

/**
 * Call it as the listener returns, with the frames of the throw. True if the program's outermost function in that
 * listener, or anything that it called, can catch. The client's frames, which lie outside those, then ran to their end.
 */
export function programMayHaveCaught(framesAtThrow: NodeJS.CallSite[]): boolean {
  const inListener = framesAtThrow.slice(0, framesAtThrow.length - currentFrames().length);
  return inListener.slice(0, inListener.findLastIndex(isProgram) + 1).some(mayCatch);
}
