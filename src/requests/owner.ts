// Tracks which client the running code works for, so that a timeout, a crash or a memory bomb fails that client and no
// other. Failing or banning the wrong client is worse than knowing nothing, so where there is doubt the answer is
// undefined.
//
// An owner is one HTTP request, or a whole connection where there are no requests to tell apart, such as a WebSocket.
// It is put into V8's continuation data as its code is called, and V8 hands that on to every promise continuation. From
// Node 24, Node also hands it on to timers, ticks and I/O. On older lines following.ts does that.
//
// Code can outlive its request, and is then less and less surely that request's. So there are four ways to ask, from
// the strictest to the loosest: `currentOwner`, `ownerOfThisTurn`, `answerable` and `inheritedOwner`.
import { AsyncLocalStorage } from 'node:async_hooks';
import { type ContinuationLocal, continuationLocal, nodeCarriesLocals } from '../host/continuation-local.js';
import { Slot, interrupt } from '../host/interrupt.js';
import type { Connection, Owner } from '../kernel/events.js';
import { type AnyFunction, apply } from '../kernel/primordials.js';

/**
 * A handler may answer first and work afterwards, and a crash in that work is still its client's. What runs for longer
 * than this, such as a poller that the request happened to start, may be working for anyone.
 */
const AFTERMATH_MS = 10_000;

const wallClock = Date.now;

/** A private field would be tidier, but V8 is slow to find that an object lacks one. */
const OWNER = Symbol('stanchion.owner');
type Owned = { [OWNER]?: Owner };

/** The owner of a request, stream or socket. */
export const ownerOf = (subject: object): Owner | undefined => (subject as Owned)[OWNER]!;

export function setOwner(subject: object, owner: Owner): void {
  (subject as Owned)[OWNER] = owner;
}

let ownersSoFar = 0;

/** Counts up with each new owner, which tells what was made before one began from what was made since. */
export const latestSerial = (): number => ownersSoFar;

export function createOwner(kind: Owner['kind'], connection: Connection, method: string, url: string): Owner {
  return {
    kind,
    serial: ++ownersSoFar,
    connection,
    method,
    url,
    request: undefined,
    response: undefined,
    stream: undefined,
    endedAt: 0,
    endedInTurn: 0,
  };
}

/** Reading the clock takes a small request half a percent, so those that end in one turn of the loop share a reading. */
const lastReading = { turn: 0, at: 0 };

/** Call it once the reply is out or the connection has closed. A cache's timer must not keep the request in memory. */
export function releaseOwner(owner: Owner): void {
  if (owner.endedAt !== 0) return;
  owner.request = owner.response = owner.stream = undefined;
  const turn = (owner.endedInTurn = interrupt().state[Slot.LoopTurn]);
  // Turns are not counted while no budget is on.
  if (turn === 0 || turn !== lastReading.turn) lastReading.at = wallClock();
  lastReading.turn = turn;
  owner.endedAt = lastReading.at;
}

export function endRequest(owner: Owner): void {
  const { connection } = owner;
  const { others } = connection;
  if (connection.current === owner) connection.current = others.length === 0 ? undefined : others.shift();
  else if (others.includes(owner)) others.splice(others.indexOf(owner), 1);
  releaseOwner(owner);
}

/**
 * A set of requests that is nearly always empty, and cheap to ask about. Requests that have ended, or for which `isOver`
 * holds, are dropped from the newest end only. So one may linger until those that were added after it are over too.
 */
export class RareRequests {
  readonly #owners: Owner[] = [];

  constructor(readonly isOver: (owner: Owner) => boolean = () => false) {}

  add(owner: Owner): void {
    this.mayHaveAny();
    this.#owners.push(owner);
  }

  mayHaveAny(): boolean {
    const owners = this.#owners;
    while (owners.length > 0) {
      const latest = owners[owners.length - 1]!;
      if (latest.endedAt === 0 && latest.connection.socket !== undefined && !this.isOver(latest)) return true;
      owners.pop();
    }
    return false;
  }
}

/** Whether its client is still waiting, or still connected. */
export function isOpen({ endedAt, response, stream }: Owner): boolean {
  if (endedAt !== 0) return false;
  // Node ends the HTTP/2 stream of a HEAD request as it arrives, before it has been answered.
  return response ? !response.writableEnded : !(stream?.writableEnded && stream.headersSent);
}

/** Absent if the config forbids tracking. It holds null while code runs that surely belongs to nobody. */
let local: ContinuationLocal<Owner | null> | undefined;
/** Follows an owner where `local` cannot on older lines: into the callbacks of native addons. */
let storage: AsyncLocalStorage<Owner | null> | undefined;
/** The owner whose listener is on the stack. */
let handling: Owner | undefined;

export function startTracking(): void {
  local = continuationLocal();
}

/** From now on, follows each new owner with async hooks too, on a Node that needs them for native addons. */
export function trackWithAsyncHooks(): void {
  if (local && !nodeCarriesLocals) storage ??= new AsyncLocalStorage();
}

/** The owner that the running code descends from, however long ago that ended. */
export function inheritedOwner(): Owner | undefined {
  if (handling !== undefined || ownersSoFar === 0) return handling;
  const owner = local?.get();
  return (owner === undefined ? storage?.getStore() : owner) ?? undefined;
}

/** The owner that the running code works for, while that is open. */
export function currentOwner(): Owner | undefined {
  const owner = inheritedOwner();
  return handling ?? (owner && isOpen(owner) ? owner : undefined);
}

/** Gives `owner` back if a crash in its code can still be held against it: while it is open, and for a while after. */
export function answerable(owner: Owner | undefined): Owner | undefined {
  return owner && (owner.endedAt === 0 || wallClock() - owner.endedAt < AFTERMATH_MS) ? owner : undefined;
}

/** Like `currentOwner`, but it lasts to the end of the turn of the loop in which the reply went out. */
export function ownerOfThisTurn(): Owner | undefined {
  const owner = answerable(inheritedOwner());
  const isRecent = owner?.endedAt === 0 || owner?.endedInTurn === interrupt().state[Slot.LoopTurn];
  return handling ?? (isRecent ? owner : undefined);
}

/** The owner whose code rejected this promise. */
export function ownerOfRejection(promise: unknown): Owner | undefined {
  const owner = local?.getIn(interrupt().continuationDataAtRejection(promise));
  return (owner === undefined ? storage?.getStore() : owner) ?? undefined;
}

/** Calls `callee`, so that it and every callback that it schedules inherit `owner`. Null stands for nobody. */
export function runUnder(owner: Owner | null, callee: AnyFunction, self: unknown, args: unknown[]): unknown {
  if (local === undefined) return apply(callee, self, args);
  if (storage === undefined) return local.run(owner, callee, self, args);
  return storage.run(owner, () => local!.run(owner, callee, self, args));
}

/** Calls a listener for something that has arrived from `owner`. */
export function runFor(owner: Owner, callee: AnyFunction, self: unknown, args: unknown[]): unknown {
  const outer = handling;
  handling = owner;
  try {
    return runUnder(owner, callee, self, args);
  } finally {
    handling = outer;
  }
}
