// Logs an end that was not clean, so that the log alone tells that the process died, and why.
import { aroundEmit } from '../../host/wrap.js';
import { interrupt } from '../../host/interrupt.js';
import { describeThrown } from '../../requests/thrown.js';
import { publish } from '../../kernel/events.js';
import { apply } from '../../kernel/primordials.js';
import { now } from '../schedule.js';
import { ownLine } from './file.js';

const FATAL_SIGNALS = ['SIGABRT', 'SIGTRAP', 'SIGILL', 'SIGBUS', 'SIGFPE'];
/** A handler of uncaught errors often sends its report or drains the server before it exits. */
const SHUTDOWN_MS = 30_000;
/** Node ends with this code, and no `exit` event, when a handler of uncaught errors throws. */
const HANDLER_FAILED = 7;

const settled = Promise.resolve();

interface Uncaught {
  thrown: unknown;
  origin: unknown;
  at: number;
}

/** The error that Node is reporting at this moment. It may yet be contained. */
let reporting: Uncaught | undefined;
/** The latest error that was left to a handler of the program's. */
let uncontained: Uncaught | undefined;
let hasPublished = false;

function publishExit(exitCode: number): void {
  // A handler that exits at once has not made the end a clean one, whichever code it gives.
  const isInHandler = reporting !== undefined && reporting.thrown === uncontained?.thrown;
  if (hasPublished || (exitCode === 0 && !isInHandler)) return;
  hasPublished = true;
  const ended = `the process exited with code ${exitCode}`;
  const uncaught = reporting ?? (uncontained && now() - uncontained.at < SHUTDOWN_MS ? uncontained : undefined);
  if (!uncaught) return publish('exit', { message: ended, cause: 'exitCode', exitCode });
  const { summary, ...facts } = describeThrown(uncaught.thrown);
  const cause = uncaught.origin === 'unhandledRejection' ? 'unhandledRejection' : 'uncaughtException';
  const what = cause === 'unhandledRejection' ? 'an unhandled rejection' : 'an uncaught exception';
  publish('exit', { message: `${ended} after ${what}: ${summary}`, cause, exitCode, ...facts });
}

/** Containment wraps `process.emit` later, and so keeps from this what it contains. A listener would change Node's ways. */
function watchProcessEvents(): void {
  aroundEmit(process, (emit, emitter, args) => {
    const { 0: event, 1: subject, 2: origin } = args;
    if (event === 'uncaughtExceptionMonitor') {
      reporting = { thrown: subject, origin, at: now() };
      void settled.then(() => (reporting = undefined));
    } else if ((event === 'uncaughtException' || event === 'unhandledRejection') && process.listenerCount(event) > 0) {
      uncontained = { thrown: subject, origin: event === 'unhandledRejection' ? event : origin, at: now() };
    } else if (event === 'exit') {
      // A listener may exit at once, or never return.
      publishExit(Number(subject) || 0);
    }
    let threw = true;
    try {
      const result: unknown = apply(emit, emitter, args);
      threw = false;
      return result;
    } finally {
      // A listener may also change the code.
      if (event === 'exit') publishExit(Number(process.exitCode) || 0);
      else if (threw && event === 'uncaughtException' && reporting) publishExit(HANDLER_FAILED);
    }
  });
}

/** No JavaScript runs after an abort, so the addon is given its lines now. */
function prepareForAborts(): void {
  const prepare = (when: string, fields: object): void =>
    interrupt().prepareLastWords(when, `${ownLine('exit', fields)}\n`);
  prepare('outOfMemory', { message: 'the process aborted: out of memory', cause: 'outOfMemory', signal: 'SIGABRT' });
  for (const signal of FATAL_SIGNALS) {
    prepare(signal, { message: `the process aborted with ${signal}`, cause: 'signal', signal });
  }
}

/** For the main thread. The end of a Worker is not the end of the process. */
export function logUncleanEnds(): void {
  watchProcessEvents();
  prepareForAborts();
}
