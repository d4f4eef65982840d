// Makes a call in a helper process, which can be killed where a thread cannot.
import { existsSync } from 'node:fs';
import { unguarded } from '../../../host/intercept.js';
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
