// Tells from the stack which boundary's code is running. It takes microseconds, so hot paths ask last.
import { interrupt } from '../../host/interrupt.js';
import { isProgram } from '../../host/native.js';
import { attempt } from '../../host/paths.js';
import { framesAbove } from '../../identity/frames.js';
import { packageOfScript } from '../../identity/packages.js';
import { type AnyFunction, defineProperty } from '../../kernel/primordials.js';
import type { Boundary } from './boundary.js';

/** The query parameter that gives a boundary its own instance of an ES module. */
export const URL_MARK = 'stanchion-boundary';
const MARKED_URL = new RegExp(`^file:.*[?&]${URL_MARK}=(\\d+)`);

const boundaries: Boundary[] = [];

/** Copies of a CommonJS file share its name, so each gets a line of its own and is known by its script's hash. */
interface Copy {
  boundary: Boundary;
  /** A frame of its script, once it has loaded. V8 works out a script's hash only when asked, and that is slow. */
  site: NodeJS.CallSite | undefined;
}
const copiesOf = new Map<string, Copy[]>();

export const registerBoundary = (boundary: Boundary): number => boundaries.push(boundary);

const frames = (): NodeJS.CallSite[] => framesAbove(frames, 32) ?? [];

function isUsers(site: NodeJS.CallSite): boolean {
  const file = site.getFileName();
  return Boolean(file) && !site.isAsync() && isProgram(file!);
}

export function isCalledByGeneratedCode(): boolean {
  return (
    frames()
      .find((site) => site.isEval() || isUsers(site))
      ?.isEval() ?? false
  );
}

/** The frames of the program and its packages, innermost first. Generated code counts as its caller's. */
export function userFrames(): NodeJS.CallSite[] {
  return frames().filter((site) => !site.isEval() && isUsers(site));
}

export function boundaryOfUrl(url: string | undefined): Boundary | undefined {
  return boundaries[Number(MARKED_URL.exec(url ?? '')?.[1]) - 1];
}

export function boundaryOfFrame(site: NodeJS.CallSite | undefined): Boundary | undefined {
  const file = site?.getFileName();
  const copies = file ? copiesOf.get(file) : undefined;
  if (!copies) return boundaryOfUrl(file ?? undefined);
  const hash = site!.getScriptHash();
  // A copy that is still loading, or that returned early, has not told its hash.
  return (copies.find((copy) => copy.site?.getScriptHash() === hash) ?? copies.findLast((copy) => !copy.site))
    ?.boundary;
}

/** The boundary of the code that called `above`. Each frame costs a microsecond, and the answer is usually the first. */
export function callingBoundary(above: AnyFunction = callingBoundary): Boundary | undefined {
  const nearest = framesAbove(above, 2, true)?.find((site) => !site.isEval() && isUsers(site));
  return boundaryOfFrame(nearest ?? userFrames()[0]);
}

/** Names the direct caller in a fraction of the time of a stack trace. A policy also works where the addon does not. */
export const callerScriptId = attempt(interrupt)?.callerScriptId ?? ((): number => 0);

/** A program can compile scripts without end. */
const MAX_KNOWN_SCRIPTS = 10_000;
const boundaryOfScript = new Map<number, Boundary | null>();
/** Node's scripts and Stanchion's call on behalf of whoever is further down the stack. */
const scriptsOfOthers = new Set<number>();

/** `callingBoundary` for a hot path. `script` is what `callerScriptId` gave in `above` itself. */
export function callingBoundaryOf(script: number, above: AnyFunction): Boundary | undefined {
  const known = boundaryOfScript.get(script);
  if (known !== undefined) return known ?? undefined;
  const boundary = callingBoundary(above);
  if (script === 0 || boundaryOfScript.size >= MAX_KNOWN_SCRIPTS || scriptsOfOthers.has(script)) return boundary;
  const [caller] = framesAbove(above, 1, true) ?? [];
  // The frame of a built-in, such as `map`, has no file. The script is then that of the built-in's caller.
  const file = caller?.getFileName();
  if (!file) return boundary;
  if (!isProgram(file)) scriptsOfOthers.add(script);
  else if (copiesOf.get(file)?.every(({ site }) => site) ?? true) boundaryOfScript.set(script, boundary ?? null);
  return boundary;
}

/** The boundary that most recently loaded a CommonJS file. */
export const lastBoundaryOfFile = (file: string): Boundary | undefined => copiesOf.get(file)?.at(-1)?.boundary;

/**
 * Whether the running code is a library's, or another package's that the library called, such as a framework's
 * getter. The program's own code never counts.
 */
export function runsFor(boundary: Boundary): boolean {
  for (const site of userFrames()) {
    if (boundary.contains(boundaryOfFrame(site))) return true;
    if (packageOfScript(site.getFileName()!) === undefined) return false;
  }
  return false;
}

const ANNOUNCE = 'stanchion.announceCopy';

defineProperty(globalThis, Symbol.for(ANNOUNCE), {
  configurable: true,
  value: function announce(id: number): void {
    const site = framesAbove(announce, 1, true)?.[0];
    const copy = copiesOf.get(site?.getFileName() ?? '')?.findLast(({ boundary }) => boundary.id === id);
    if (copy) copy.site ??= site;
  },
});

/** The source of a boundary's copy of a CommonJS file. Positions in it stay as they were. */
export function markCopy(source: string, file: string, boundary: Boundary): string {
  const others = copiesOf.get(file)?.filter((copy) => copy.boundary !== boundary) ?? [];
  copiesOf.set(file, [...others, { boundary, site: undefined }]);
  return `${source}\n;try{globalThis[Symbol.for('${ANNOUNCE}')](${boundary.id})}catch{}`;
}
