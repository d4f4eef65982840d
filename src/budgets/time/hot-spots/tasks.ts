// Keeps calls that are bound to time out from holding every helper. Once an operation is hot, a call that is no
// smaller than one which has failed is refused at once, and the rest may use only half of the helpers.
import { activeSettings } from '../../../config/active.js';
import { publish } from '../../../kernel/events.js';
import { Heat, QUIET_MS, turningMs, watchesHotSpots } from './heat.js';

class Operation {
  readonly heat = new Heat();
  /** Estimates of cost, which for one operation grow with the real cost. */
  smallestFailed = Infinity;
  largestFinished = 0;
  isAnnounced = false;
  cuts = 0;
}

/** It bounds only the names that arrive from other instances. */
const MAX_OPERATIONS = 100;

const { setTimeout } = globalThis;
/** The names are Stanchion's own, so there are only a few dozen. */
const operations = new Map<string, Operation>();
const isEnforcing = (): boolean => activeSettings()!.mode === 'enforce';

function operationNamed(name: string): Operation {
  if (!operations.has(name)) operations.set(name, new Operation());
  return operations.get(name)!;
}

export const isHotOperation = (name: string): boolean =>
  isEnforcing() && operations.get(name)?.heat.isHot(turningMs()) === true;

function announceCooling(name: string, operation: Operation): void {
  if (operation.heat.isHot(turningMs())) return void setTimeout(announceCooling, 1000, name, operation).unref();
  const { cuts } = operation;
  operation.isAnnounced = false;
  const message = `${name} takes calls of any size again, after ${cuts} were refused`;
  publish('hot-spot', { message, state: 'cooled', kind: 'task', operation: name, cuts, enforced: isEnforcing() });
}

function announceHeat(name: string, operation: Operation, isRemote: boolean): void {
  if (operation.isAnnounced) return;
  Object.assign(operation, { isAnnounced: true, cuts: 0 });
  const why = isRemote ? 'is under attack on another instance' : 'keeps running over';
  const message = `${name} ${why}, so calls as large as those are refused until it has been quiet for ${QUIET_MS / 1000} s`;
  const facts = { state: 'hot', kind: 'task', operation: name, enforced: isEnforcing() };
  publish('hot-spot', { message, ...facts, ...(isRemote && { remote: true }) });
  announceCooling(name, operation);
}

let onHot: ((name: string, smallestFailed: number) => void) | undefined;

/** Tells `listener` of each operation that this thread finds hot. */
export function whenOperationHeats(listener: typeof onHot): void {
  onHot = listener;
}

/** Makes an operation hot that another instance has found so. */
export function adoptHotOperation(name: string, smallestFailed: number): void {
  if (!watchesHotSpots() || (operations.size >= MAX_OPERATIONS && !operations.has(name))) return;
  const operation = operationNamed(name);
  if (operation.heat.isHot(turningMs())) return;
  operation.smallestFailed = smallestFailed;
  operation.heat.lastOverrunAt = operation.heat.hotSince = turningMs();
  announceHeat(name, operation, true);
}

/** Notes a call that ran for `tookMs`, and then ran out of time or memory. */
export function noteFailedCall(name: string, estimate: number, tookMs: number): void {
  if (!watchesHotSpots()) return;
  const operation = operationNamed(name);
  const now = turningMs();
  const isOld = now - tookMs - operation.heat.lastOverrunAt >= QUIET_MS;
  operation.smallestFailed = Math.min(isOld ? Infinity : operation.smallestFailed, estimate);
  if (!operation.heat.noteOverrun(now, tookMs)) return;
  announceHeat(name, operation, false);
  onHot?.(name, operation.smallestFailed);
}

export function noteFinishedCall(name: string, estimate: number): void {
  const operation = operationNamed(name);
  operation.largestFinished = Math.max(operation.largestFinished, estimate);
}

/** Whether to refuse this call unheard. A refusal keeps the operation hot. */
export function refusesCall(name: string, estimate: number): boolean {
  const operation = isHotOperation(name) ? operationNamed(name) : undefined;
  if (!operation || estimate < operation.smallestFailed || estimate <= operation.largestFinished) return false;
  operation.cuts++;
  operation.heat.lastOverrunAt = turningMs();
  return true;
}
