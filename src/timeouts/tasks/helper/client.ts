// Makes a call in a helper process, which can be killed where a thread cannot.
import { StanchionError } from '../../../kernel/errors.js';
import { warn } from '../../../kernel/events.js';
import { withoutTimeout } from '../../budget.js';
import type { Call } from '../limits.js';
import { type Outcome, Status, native } from '../native.js';
import { type Reply, type Start, type Terms, runTask, runTaskSync } from '../pool.js';
import { launch } from './launch.js';
import { type HelperReply, type HelperRequest, decode, encode } from './wire.js';

const STARTUP_MS = 10_000;
/** Errors that say a helper can never start here, as under a sandbox, and not merely that it cannot now. */
const FORBIDDEN = [-1, -2, -13];

let forbidden = false;
let proven = false;

native.describeHelper(...launch);

/** Whether a helper can be had. Starting one is not charged to the callback, whose work it is not. */
export function helperAvailable(sync: boolean): boolean {
  if (forbidden || (!sync && proven) || native.hasIdleHelper()) return !forbidden;
  const [status, result] = withoutTimeout(() => native.callHelper(0, STARTUP_MS, true, undefined)) as Outcome;
  if (status === Status.Done && result === 0) return (proven = true);
  forbidden = !proven || FORBIDDEN.includes(result);
  warn(
    'STANCHION_NO_HELPER',
    `Long crypto and compression calls have no timeouts, because ${launch[0][0]} cannot be started as a helper ` +
      `(error ${result}). Under a sandbox, allow it to run.`,
  );
  return false;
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

export function inHelper<Result>(
  call: Call,
  terms: Terms,
  request: HelperRequest,
  settle: (error: Error | null, value: Result) => void,
): void {
  runTask(call, terms, starter(request), (timeout, reply) => {
    let value: unknown;
    try {
      if (timeout) throw timeout;
      value = resultOf(call, reply);
    } catch (error) {
      return settle(error as Error, undefined as Result);
    }
    settle(null, value as Result);
  });
}
