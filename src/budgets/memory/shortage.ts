// Decides whether memory has run short, and who is to blame. Garbage is no shortage, so it first runs a full
// collection, which holds up every client. It then blames only code that holds a large share of the limit, since the
// request that happens to allocate last is usually innocent. If nobody does, it reports a leak and lets the process run
// out.
//
// When V8 is about to end the process for lack of heap, the addon raises V8's limit for a while, so that there is room
// to throw and unwind. That room is called the loan.
//
// This code runs in the middle of the program's, as the reviews of timeouts do, so it calls none of the program's code.
import { activeSettings } from '../../config/active.js';
import { formatSize } from '../../config/size.js';
import { Gauge, interrupt } from '../../host/interrupt.js';
import type { MemoryError } from '../../kernel/errors.js';
import { type Owner, publish } from '../../kernel/events.js';
import { runUnder } from '../../requests/owner.js';
import { type Stream, isSocket } from '../../requests/unwinding/stream.js';
import { type Shortage, refusalFor } from './error.js';
import {
  type Account,
  followBuffer,
  noteChunk,
  openAccounts,
  residentAtMost,
  residentGrowthOf,
  runningAccount,
  takeSample,
} from './ledger.js';
import { memoryLimits } from './limits.js';
import { stopAccount, watchCallback } from './stop.js';

const MB = 2 ** 20;
/** Whoever holds this share of a limit is to blame for reaching it. An innocent request may well hold less. */
const GUILTY_SHARE = 1 / 8;
const LEAST_GUILTY_BYTES = 8 * MB;
const LEAST_CHARGES = 4;
/** A heap that is this full after a collection has not recovered. */
const FULL_HEAP = 0.9;
/** When to collect what stopped code has left. Its handlers may hold on to that for a moment. */
const RECOVERY_DELAYS_MS = [5, 300, 1000];

const { uptime } = process;
const { clearTimeout, setTimeout } = globalThis;
const soon = Promise.prototype.then.bind(Promise.resolve());
const native = interrupt();
const { gauge } = native;
const { residentLimit, residentAlarm, requestLimit } = memoryLimits();
const isEnforcing = activeSettings()!.mode === 'enforce';

/** From when V8 has run out until the heap recovers, the size at which to collect and look again. */
let heapAlarm = Infinity;
let hasWaitedForProof = false;
const reportedLeaks = new Set<Shortage['kind']>();

function collect(): void {
  native.collectGarbage();
  native.releaseFreeMemory();
  takeSample(undefined);
}

/** Call it straight after a collection. */
function isHeapFull(): boolean {
  if (heapAlarm === Infinity) return false;
  const limit = gauge[Gauge.HeapLimit];
  const isFull = gauge[Gauge.Heap] > limit * FULL_HEAP;
  heapAlarm = isFull ? gauge[Gauge.Heap] + limit / 16 : Infinity;
  if (isFull) return true;
  native.endHeapLoan(true);
  reportedLeaks.delete('heap');
  hasWaitedForProof = false;
  return false;
}

/** Moves the alarm on, so that memory which stays high is not collected again and again. */
function rearmResidentAlarm(): void {
  const next = Math.max(residentAlarm, gauge[Gauge.Resident] + (residentLimit - residentAlarm) / 4);
  gauge[Gauge.ResidentAlarm] = next;
  if (next === residentAlarm) reportedLeaks.delete('resident');
}

const heapShortage = (wanted = 0): Shortage => ({
  kind: 'heap',
  limitBytes: gauge[Gauge.HeapLimit],
  usedBytes: gauge[Gauge.Heap] + wanted,
});

/** Call it straight after a sample. `wanted` is the size of an allocation that `account` is about to make. */
function findShortage(account: Account, wanted: number): Shortage | undefined {
  if (gauge[Gauge.RanOut]) {
    heapAlarm = gauge[Gauge.Heap] + gauge[Gauge.HeapLimit] / 16;
    return heapShortage();
  }
  // A Buffer that nobody has written to yet is not resident, but it was made in order to be.
  const resident = (): number => Math.max(gauge[Gauge.Resident], wanted > 0 ? account.buffered : 0) + wanted;
  const isOverBudget = (): boolean => account.owner !== undefined && account.held + wanted > requestLimit;
  if (resident() < gauge[Gauge.ResidentAlarm] && gauge[Gauge.Heap] < heapAlarm && !isOverBudget()) {
    if (gauge[Gauge.Resident] < residentAlarm * FULL_HEAP) rearmResidentAlarm();
    return undefined;
  }
  // No collection can make room for an allocation that is larger than the limit itself.
  if (wanted < Math.min(residentAlarm, account.owner ? requestLimit : Infinity)) {
    collect();
    rearmResidentAlarm();
    if (isHeapFull()) return heapShortage();
  }
  if (isOverBudget()) return { kind: 'request', limitBytes: requestLimit, usedBytes: account.held + wanted };
  return resident() > residentAlarm
    ? { kind: 'resident', limitBytes: residentLimit, usedBytes: resident() }
    : undefined;
}

function findCulprit({ kind, limitBytes }: Shortage, running: Account, wanted: number): Account | undefined {
  const guiltyBytes = Math.max(limitBytes * GUILTY_SHARE, LEAST_GUILTY_BYTES);
  if (kind === 'request' || wanted >= guiltyBytes) return running;
  const ranked = openAccounts()
    .map((account) => ({ account, held: account.held + (account === running ? wanted : 0) }))
    .sort((a, b) => b.held - a.held);
  const pick = (candidates: typeof ranked, isOneOfMany: (account: Account) => boolean): Account | undefined => {
    if (candidates.length > 0 && candidates[0]!.held >= guiltyBytes) return candidates[0]!.account;
    // Many bombs at once each hold less. A leak looks different, since what it holds outlives its requests.
    const many = candidates.filter(({ account, held }) => isOneOfMany(account) && held >= guiltyBytes / 16);
    return many.reduce((sum, { held }) => sum + held, 0) >= 2 * guiltyBytes ? many[0]!.account : undefined;
  };
  // Beside busy traffic, a request that grows over many callbacks is charged only a part of what it holds.
  const suspect = ranked.find(
    ({ account }) =>
      account.owner?.kind === 'request' &&
      !account.isStream &&
      account.charges >= LEAST_CHARGES &&
      account.recentGrowthOfAll >= limitBytes / 2,
  )?.account;
  // A process that was nearly full before has no room for a bomb to reach the usual share.
  const halfMargin = (residentLimit - residentAlarm) / 2;
  const isNearlyOut = kind === 'resident' && gauge[Gauge.Resident] > residentLimit - halfMargin;
  const isRunaway = kind === 'resident' && residentGrowthOf(running) >= (isNearlyOut ? halfMargin : 2 * guiltyBytes);
  const [streams, others] = [true, false].map((wants) => ranked.filter(({ account }) => account.isStream === wants));
  // Less is known of a stream, so it is blamed only if no request is.
  return (
    pick(others!, ({ owner }) => owner?.kind === 'request') ??
    (isRunaway ? running : undefined) ??
    pick(streams!, ({ subject }) => !isSocket(subject as Stream)) ??
    suspect ??
    others!.find(({ account, held }) => isNearlyOut && account.owner?.kind === 'request' && held >= halfMargin)?.account
  );
}

function reportLeak({ kind, limitBytes, usedBytes }: Shortage): void {
  // Without a loan, the process ends as it would on plain Node.
  if (kind === 'heap') native.endHeapLoan(false);
  if (reportedLeaks.has(kind)) return;
  reportedLeaks.add(kind);
  const what = kind === 'heap' ? 'the heap' : 'resident memory';
  const message = `${what} is at ${formatSize(usedBytes)} of ${formatSize(limitBytes)}, and no request holds much of it. This looks like a leak, and the process will soon run out`;
  publish('memory', { message, kind, limitBytes, usedBytes: Math.round(usedBytes), leak: true });
}

/** The next of the collections that follow a stop, while any is left. */
let recovery: NodeJS.Timeout | undefined;

function planRecovery(attempt: number): void {
  clearTimeout(recovery);
  recovery = runUnder(null, setTimeout, undefined, [recover, RECOVERY_DELAYS_MS[attempt], attempt]) as NodeJS.Timeout;
  recovery.unref();
}

function recover(attempt: number): void {
  recovery = undefined;
  collect();
  rearmResidentAlarm();
  const isFull = isHeapFull();
  const isHigh = isFull || gauge[Gauge.Resident] > residentAlarm / 2;
  if (isHigh && attempt + 1 < RECOVERY_DELAYS_MS.length) planRecovery(attempt + 1);
  else if (isFull && !findCulprit(heapShortage(), runningAccount(), 0)) reportLeak(heapShortage());
}

/** An interrupt may have stopped Node in the middle of changing its timers, so they are touched from a microtask. */
const recoverSoon = (): void => void soon(() => planRecovery(0));

function stop(culprit: Account, shortage: Shortage, isRunning: boolean): void {
  stopAccount(culprit, shortage, isRunning);
  if (isEnforcing) recoverSoon();
  else if (shortage.kind === 'heap') native.endHeapLoan(false);
}

/**
 * Where the young generation is as large as the heap, one collection can fill that. The next shows whether the running
 * code is a bomb or a passer-by, so the loan lasts until then.
 */
function waitsForProof(running: Account, { kind, limitBytes }: Shortage): boolean {
  const waits = kind === 'heap' && !hasWaitedForProof && running.largestCharge >= limitBytes * GUILTY_SHARE;
  hasWaitedForProof ||= waits;
  return waits;
}

/**
 * What another request holds cannot be freed before the running callback ends. If this one is a bomb too, or goes on
 * growing after that request has been convicted, the system would end the process first.
 */
function outrunsRelief(running: Account, wanted: number, culprit: Account): boolean {
  const growth = residentGrowthOf(running) + wanted;
  return growth >= (culprit.convictions > 0 ? (residentLimit - residentAlarm) / 8 : residentLimit * GUILTY_SHARE);
}

/** Samples memory for the running code. Gives the shortage, if that code is to blame for one. */
function check(account: Account, wanted: number, isBetweenCallbacks = false): Shortage | undefined {
  takeSample(account, isBetweenCallbacks);
  const shortage = findShortage(account, wanted);
  if (!shortage) return undefined;
  const culprit = findCulprit(shortage, account, wanted);
  if (culprit === account) return shortage;
  if (!culprit) return void (recovery || waitsForProof(account, shortage) || reportLeak(shortage));
  const isOutrunning = shortage.kind === 'resident' && outrunsRelief(account, wanted, culprit);
  stop(culprit, shortage, false);
  return isOutrunning ? shortage : undefined;
}

/** The addon asks for this once memory has grown by a step. True if the running code is to be stopped now. */
export function reviewMemory(caller: Function, isBetweenCallbacks: boolean): boolean {
  const account = runningAccount();
  const shortage = check(account, 0, isBetweenCallbacks);
  if (shortage || account.held > 0) watchCallback(account, caller);
  if (shortage) stop(account, shortage, true);
  return shortage !== undefined && isEnforcing;
}

/** Gives the error for an allocation of this size that must not be made. `caller` is left out of its stack. */
export function refuseAllocation(bytes: number, isOnHeap: boolean, caller: Function): MemoryError | undefined {
  const account = runningAccount();
  const shortage = isOnHeap && bytes > heapCeiling() ? ceilingShortage(bytes) : check(account, bytes);
  if (!shortage) return undefined;
  if (isEnforcing && (account.held > LEAST_GUILTY_BYTES || heapAlarm < Infinity)) recoverSoon();
  return refusalFor(shortage, account.owner, caller);
}

/** V8 ends the process at an array of more than this size, whatever its heap. */
const LARGEST_ARRAY_BYTES = 2 ** 30 - 32;
const heapCeiling = (): number => Math.min(gauge[Gauge.HeapLimit], LARGEST_ARRAY_BYTES);
const ceilingShortage = (bytes: number): Shortage => ({ kind: 'heap', limitBytes: heapCeiling(), usedBytes: bytes });

/** Call it with a large Buffer that the running code has just made. */
export function noteBuffer(buffer: ArrayBufferView): void {
  followBuffer(runningAccount(), buffer, buffer.byteLength);
}

/** Call it with a sample of the chunks that streams deliver. */
export function noteDelivered(stream: Stream, chunk: unknown, bytes: number): void {
  const account = noteChunk(stream, chunk, bytes);
  if (!account) return;
  // Nothing else may ask for a review: the process may have room to spare, or the watchdog's thread no core to run on.
  if (account.buffers.size * bytes > requestLimit / 2 || residentAtMost() > gauge[Gauge.ResidentAlarm]) {
    const shortage = check(account, 0);
    if (shortage) stop(account, shortage, false);
  }
}

let roomCollectedAt = -Infinity;

/** How much more work for `owner` could take before it met a limit, and what gives the error if it does. */
export function roomFor(owner: Owner | undefined): { bytes: number; refuse(): MemoryError | undefined } {
  takeSample(undefined);
  // The work has been tried in this process first, and what that left is garbage.
  if (gauge[Gauge.External] > residentLimit * GUILTY_SHARE && uptime() - roomCollectedAt > 1) {
    collect();
    roomCollectedAt = uptime();
  }
  const ownBytes = owner ? requestLimit : Infinity;
  const sharedBytes = Math.max(residentAlarm - gauge[Gauge.Resident], residentLimit * GUILTY_SHARE);
  const limitBytes = ownBytes < sharedBytes ? ownBytes : residentLimit;
  function refuse(): MemoryError | undefined {
    recoverSoon();
    const kind = ownBytes < sharedBytes ? 'request' : 'resident';
    return refusalFor({ kind, limitBytes, usedBytes: limitBytes }, owner, refuse);
  }
  return { bytes: Math.min(ownBytes, sharedBytes), refuse };
}
