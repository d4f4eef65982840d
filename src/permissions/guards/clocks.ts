// As in Deno, code without `hrtime` gets a coarse clock and not an error.
import { whenBuiltinLoads } from '../../host/builtins.js';
import type { Layer } from '../../host/wrap.js';
import { type Interrupt, interrupt } from '../../host/interrupt.js';
import { attempt } from '../../host/paths.js';
import { type AnyFunction, apply, getPrototypeOf } from '../../kernel/primordials.js';
import { authority, callBy, check } from '../authority.js';
import type { Principal } from '../judge/principals.js';
import { core } from '../sealed-realm.js';
import { guard, replaceLazyGlobal } from './inspect.js';

const STEP_MS = 2;
const STEP_NS = STEP_MS * 1e6;
const { FINE_CLOCK } = core;

const reported = new Set<Principal>();
let readers: InstanceType<typeof core.ClockReaders>;

/** Reads one frame, in a fraction of the time that a stack trace takes. Under flags alone the addon may be absent. */
let callerScript: Interrupt['callerScript'] = () => undefined;

function isFine(clock: AnyFunction, script: string | undefined): boolean {
  const actor = readers.refused(clock, script);
  if (!actor) return true;
  if (!reported.has(actor) || authority.learning) check(callBy(actor, clock), FINE_CLOCK);
  reported.add(actor);
  return !authority.enforcing;
}

const guardNow: Layer = (fine) =>
  function now(this: unknown): number {
    const ms = apply(fine, this, []) as number;
    return isFine(now, callerScript()) ? ms : ms - (ms % STEP_MS);
  };

const guardTime: Layer = (fine) =>
  function hrtime(since?: [number, number]): [number, number] {
    if (isFine(hrtime, callerScript())) return fine(since);
    if (since !== undefined) fine(since);
    const now = fine() as [number, number];
    const seconds = now[0] - (since?.[0] ?? 0);
    const nanoseconds = now[1] - (now[1] % STEP_NS) - (since?.[1] ?? 0);
    if (nanoseconds >= 0) return [seconds, nanoseconds];
    return seconds > 0 ? [seconds - 1, nanoseconds + 1e9] : [0, 0];
  };

const guardBigint: Layer = (fine) =>
  function bigint(): bigint {
    const now = fine() as bigint;
    return isFine(bigint, callerScript()) ? now : now - (now % BigInt(STEP_NS));
  };

const guardUptime: Layer = (fine) =>
  function uptime(): number {
    const seconds = fine() as number;
    // Few who ask for this want a fine clock, so it is neither reported nor learned.
    const isCoarse = authority.enforcing && readers.refused(uptime, callerScript());
    return isCoarse ? (Math.floor((seconds * 1000) / STEP_MS) * STEP_MS) / 1000 : seconds;
  };

export function guardClocks(): void {
  readers = new core.ClockReaders(authority.judge);
  callerScript = attempt(interrupt)?.callerScript ?? callerScript;
  guard(process, 'hrtime', guardTime);
  guard(process.hrtime, 'bigint', guardBigint);
  guard(process, 'uptime', guardUptime);
  replaceLazyGlobal('performance', () => process.getBuiltinModule('node:perf_hooks').performance);
  whenBuiltinLoads<typeof import('node:perf_hooks')>('perf_hooks', ({ performance }) =>
    guard(getPrototypeOf(performance), 'now', guardNow),
  );
}
