// Makes a call in a helper process, which can be killed where a thread cannot.
import { AsyncResource } from 'node:async_hooks';
import { existsSync } from 'node:fs';
import { unguarded } from '../../../../host/wrap.js';
import { StanchionError, isOverrun } from '../../../../kernel/errors.js';
import { warn } from '../../../../kernel/events.js';
import { keepOwner } from '../../../../requests/following.js';
import { slowRepeatedFailures } from '../../../../requests/slowing.js';
import { withoutTimeout } from '../../budget.js';
import { turningMs } from '../../hot-spots/heat.js';
import { noteFailedCall, noteFinishedCall, refusesCall } from '../../hot-spots/tasks.js';
import { type Call, taskTimeout } from '../limits.js';
import { type Outcome, Status, native } from '../native.js';
import { type Reply, type Start, type Terms, runTask, runTaskSync } from '../pool.js';
import { launch } from './launch.js';
import { awaitHelper } from './queue.js';
import { type HelperReply, type HelperRequest, decode, encode } from './wire.js';

const STARTUP_MS = 10_000;
/** Errors that say a helper can never start here, as under a sandbox, and not merely that it cannot now. */
const FORBIDDEN = [-1, -2, -13];

/** ENFILE and EMFILE, which pass. */
const NO_DESCRIPTORS = [-23, -24];
const NO_FILE = -2;

const exists = unguarded(existsSync);
const [command] = launch;
let forbidden = false;
let proven = false;

native.describeHelper(...launch);

function warnOfNoHelper(errorNumber: number): false {
  warn(
    'STANCHION_NO_HELPER',
    `Long crypto and compression calls have no timeouts, because ${command[0]} cannot be started as a helper ` +
      `(error ${errorNumber}). Under a sandbox, allow it to run. If a deploy removed its files, restart.`,
  );
  return false;
}

/** Whether a helper can be had. Starting one is not charged to the callback, whose work it is not. */
export function helperAvailable(sync: boolean): boolean {
  if (forbidden) return false;
  // A deploy may remove either while the program runs. The call must then run on Node's own path, and not fail.
  if (!exists(command[0]!) || !exists(command.at(-1)!)) return warnOfNoHelper(NO_FILE);
  if ((!sync && proven) || native.hasIdleHelper()) return true;
  const [status, result] = withoutTimeout(() => native.callHelper(0, STARTUP_MS, true, undefined)) as Outcome;
  if (status === Status.Done && result === 0) return (proven = true);
  forbidden = !NO_DESCRIPTORS.includes(result) && (!proven || FORBIDDEN.includes(result));
  return warnOfNoHelper(result);
}

function resultOf({ operation }: Call, { result, bytes }: Reply): unknown {
  if (result < 0) {
    const message = `The helper process ended during ${operation} (error ${result}). It may have run out of memory.`;
    throw new StanchionError('ERR_STANCHION_HELPER', message);
  }
  const reply = decode<HelperReply>(bytes);
  if ('value' in reply) return reply.value;
  const { domException } = reply.fields as { domException?: string };
  if (domException) throw new DOMException(reply.error.message, domException);
  Error.captureStackTrace(reply.error);
  throw Object.assign(reply.error, reply.fields);
}

function starter(request: HelperRequest): Start {
  const bytes = encode(request);
  return (...ticket) => native.callHelper(...ticket, bytes);
}

export function inHelperSync<Result>(call: Call, request: HelperRequest, limitMs?: number): Result {
  return resultOf(call, runTaskSync(call, starter(request), limitMs)) as Result;
}

export interface LongCall extends Call {
  /** Its cost, which need only be in proportion to that of other calls of the same operation. */
  estimate: number;
  /** Gives the error to deliver in the place of one from the helper. */
  explain?: (error: Error) => unknown;
}

export function inHelper<Result>(
  call: LongCall,
  terms: Terms,
  request: HelperRequest,
  settle: (error: Error | null, value: Result) => void,
): void {
  const { operation, estimate } = call;
  // The program may change its buffers while the call waits, and another's end is what starts it.
  const startJob = starter(request);
  const asCaller = AsyncResource.bind(keepOwner((work: () => void) => work()));

  function finish(timeout: Error | null, reply: Reply | undefined, beganAt: number, done: () => void): void {
    let [failure, value] = [timeout, undefined as Result];
    try {
      if (reply) value = resultOf(call, reply) as Result;
    } catch (error) {
      failure = (call.explain?.(error as Error) ?? error) as Error;
    }
    if (isOverrun(failure)) noteFailedCall(operation, estimate, turningMs() - beganAt);
    else if (!failure && turningMs() - beganAt < terms.budgetMs) noteFinishedCall(operation, estimate);
    done();
    settle(failure, value);
  }

  function refuse(): void {
    if (terms.owner) slowRepeatedFailures(terms.owner);
    settle(taskTimeout(call, { ...terms, elapsedMs: 0, refused: 'hot-spot' }), undefined as Result);
  }

  awaitHelper({
    operation,
    refuseIfDue() {
      // `withoutTimeout` asks for the call to run, however long it takes.
      const isRefused = terms.budgetMs < Infinity && refusesCall(operation, estimate);
      if (isRefused) asCaller(() => void setImmediate(refuse));
      return isRefused;
    },
    start(done) {
      const beganAt = turningMs();
      asCaller(() => runTask(call, terms, startJob, (timeout, reply) => finish(timeout, reply, beganAt, done)));
    },
  });
}
