// Fails requests that a fault has probably left with nobody to answer them, once they have had time to prove otherwise.
import { type Connection, type Owner, publish } from '../kernel/events.js';
import { type FailureStatus, awaitsReply, failRequest } from './fail-request.js';
import { runUnder } from './owner.js';

/** Even long polls are answered within this time, because proxies drop what is silent for much longer. */
const LONGEST_SILENCE_MS = 25_000;

const { setTimeout } = globalThis;
/** A socket that is sent to another process never tells of its end, so these are held weakly. */
const connections = new Set<WeakRef<Connection>>();
const collected = new FinalizationRegistry<WeakRef<Connection>>((reference) => connections.delete(reference));

export function noteConnection(connection: Connection): void {
  const reference = new WeakRef(connection);
  connections.add(reference);
  collected.register(connection, reference);
}

/** Calls `fail` for each of these requests whose reply has still not begun after the longest likely silence. */
export function unlessAnsweredInTime(owners: Owner[], fail: (owner: Owner) => void): void {
  const check = (): void => owners.filter(awaitsReply).forEach((owner) => fail(owner));
  (runUnder(null, setTimeout, undefined, [check, LONGEST_SILENCE_MS]) as NodeJS.Timeout).unref();
}

const requestsOn = (connection: Connection | undefined): Owner[] =>
  connection?.current ? [connection.current, ...connection.others] : (connection?.others ?? []);

/** Requests up to this one are being watched already. */
let watchedUpTo = 0;

/**
 * A fault with no owner, such as a stall in a database client's callback, may have cut short the code that was to
 * answer some request. Nobody knows which, so each that is waiting now has a deadline. None is blamed.
 */
export function limitWaitingRequests(status: FailureStatus): void {
  const waiting = [...connections]
    .flatMap((each) => requestsOn(each.deref()))
    .filter(({ serial }) => serial > watchedUpTo);
  watchedUpTo = waiting.reduce((latest, { serial }) => Math.max(latest, serial), watchedUpTo);
  if (waiting.length === 0) return;
  unlessAnsweredInTime(waiting, (owner) => {
    failRequest(owner, status);
    const message = `a request got ${status}: it had no answer ${LONGEST_SILENCE_MS / 1000} s after a fault with no owner`;
    publish('unanswered', { message, status }, owner);
  });
}
