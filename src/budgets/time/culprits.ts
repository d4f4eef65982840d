// The rules for which code gets an overdue callback's error. An exception does least harm at the start of a loop's
// turn, and most at an arbitrary point of a library. So each kind of place has a wait, measured in windows (a tenth of
// the budget, and at least 5 ms), and the safer the place, the shorter its wait. Code that offers no safe place is
// stopped later, but is still stopped.
//
// Each `lengthOf` function gives the time for which the code at one kind of place has been seen running, divided by
// that place's wait. At 1 the code is stopped.
import { isInstalled } from '../../identity/packages.js';
import type { LoopRecord } from './checkpoints/realm.js';
import { isProgram } from '../../host/native.js';
import type { Frame, Stack } from './frames.js';
import type { Stall } from './stall.js';
import { STOPPABLE_FILE } from './stoppable-builtins.js';

/** Built-in modules that only compute, so that an exception cannot leave Node's own state half changed. */
const PURE_BUILTINS = /^node:(assert|path|punycode|querystring|url|internal\/(assert\/|util\/(comparisons|inspect)))/;

/** The windows that each kind of place must be seen for. The safer it is to throw there, the sooner it comes. */
const Wait = {
  Loop: 1,
  /** In a regexp or a built-in, which its caller must expect to throw. */
  Stuck: 1,
  /** The loop that consumes a generator comes first. */
  YieldingLoop: 1.25,
  /** At a checkpoint of a long function, or at the entry of one that a long function calls. */
  Checkpoint: 1.25,
  /** A package's continuation may be the middle of one operation, so the application's come first. */
  PackageContinuation: 2,
  /** With the forced overflow, which lands as a stack overflow would. */
  Unchecked: 1.5,
  StuckInNode: 2,
  NestedEntry: 3,
  /** By a termination that skips the `finally` of JavaScript in between. */
  Unreachable: 3,
  RecurringUnchecked: 5,
  Anything: 8,
};

/** Retries with no loop are stopped at the start of a continuation after this many errors, and then at any entry. */
const MOST_RETRIES = 30;
const MOST_NESTED_RETRIES = 300;

const isWasm = ({ file }: Frame): boolean => file.startsWith('wasm:');
const isYielding = ({ loop }: LoopRecord): boolean => loop % 2 === 1;

/** The program's innermost frame beneath the top one, apart from that function's own. */
function callerOf({ frames }: Stack): Frame | undefined {
  return frames.find(({ file, name }) => name !== frames[0]!.name && isProgram(file));
}

/**
 * One huge allocation can be the last thing that a function does. So where memory has run out in a package, the error
 * may come anywhere in the file whose code has been allocating.
 */
function lengthOfAllocatingFile(stall: Stall, { frames }: Stack): number {
  const file = frames[0]?.file;
  if (stall.limit.purpose !== 'imposed' || file === undefined || !isInstalled(file)) return 0;
  return Math.max(...frames.map((frame) => (frame.file === file ? stall.presentBeforeAlarm(frame) : 0)));
}

export function lengthOfLoop(stall: Stall, stack: Stack, record: LoopRecord): number {
  const [top] = stack.frames;
  const turning = stall.turningFor(record) / (isYielding(record) ? Wait.YieldingLoop : Wait.Loop);
  return Math.max(turning, top ? stall.presentFor(top) / Wait.Unchecked : 0, lengthOfAllocatingFile(stall, stack));
}

export function lengthOfEntry(stall: Stall, stack: Stack): number {
  const [top] = stack.frames;
  if (!top) return 0;
  const caller = callerOf(stack);
  let wait = Wait.Checkpoint;
  if (caller && stall.presentFor(caller) < stall.recurringFor(top)) wait = Wait.NestedEntry;
  else if (!caller && isInstalled(top.file)) wait = Wait.PackageContinuation;
  return Math.max(stall.recurringFor(top) / wait, stall.presentFor(top) / Wait.Checkpoint);
}

/** Whether this loop is what makes the code try again. A generator that cleanup draws on is not. */
export const loopRetries = (stall: Stall, record: LoopRecord): boolean =>
  !isYielding(record) && stall.hasOutlivedError(record);

export function entryRetries({ limit }: Stall, stack: Stack): boolean {
  return limit.stops > (callerOf(stack) ? MOST_NESTED_RETRIES : MOST_RETRIES);
}

export const hasRetriedTooOften = ({ limit }: Stall): boolean => limit.stops > MOST_RETRIES;

/** Node bundles some WebAssembly of its own, such as fetch's parser. */
const isNodesWasm = ({ frames }: Stack): boolean =>
  frames.find((frame) => !isWasm(frame))?.file.startsWith('node:internal/deps/') === true;

/** For stopping the innermost stoppable call. */
export function lengthOfStoppable(stall: Stall, stack: Stack): number {
  const [top] = stack.frames;
  if (!top || (isWasm(top) && isNodesWasm(stack))) return 0;
  if (stack.ownFile === STOPPABLE_FILE) return Math.min(stall.presentFor(top), stall.uncheckedFor) / Wait.Stuck;
  if (isWasm(top)) return stall.recurringFor(top) / Wait.Unchecked;
  // The forced overflow has been tried, and has not landed.
  return Math.min(stall.stuckFor, stall.uncheckedFor) / Wait.Unreachable;
}

/** For the forced overflow. */
export function lengthOfUnchecked(stall: Stall, stack: Stack): number {
  const { frames, ownFile } = stack;
  const [top] = frames;
  if (!top || ownFile !== undefined) return 0;
  // Deep recursion in a pure built-in can fill the whole sample, and hide the program that called it.
  if (!frames.some(({ file }) => isProgram(file)) && !frames.every(({ file }) => PURE_BUILTINS.test(file))) return 0;
  // WebAssembly that no stand-in called meets the stack limit only if it makes calls itself.
  if (isWasm(top)) return isNodesWasm(stack) ? 0 : stall.recurringFor(top) / Wait.Anything;
  if (!isProgram(top.file) && !PURE_BUILTINS.test(top.file)) return stall.stuckFor / Wait.StuckInNode;
  const caller = callerOf(stack);
  const recurring = stall.recurringFor(top);
  const isCalledByLongCode = !caller || stall.presentFor(caller) >= recurring;
  return Math.max(
    stall.stuckFor / Wait.Stuck,
    stall.presentFor(top) / (stall.uncheckedFor < 1 ? Wait.PackageContinuation : Wait.Unchecked),
    recurring / (isCalledByLongCode ? Wait.RecurringUnchecked : Wait.Anything),
  );
}
