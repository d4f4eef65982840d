// Estimates how much memory each request holds, so that shortage.ts can tell whom to blame. V8 cannot say who keeps an
// object alive, so this samples. Whenever memory has grown by a step, the growth is charged to the Account of the
// running code, and whatever a collection frees is written off again. That is cheap, but only a request that holds a
// large share stands out from the error. Buffers that are large, or that pass through streams, are followed exactly, by
// weak references.
import { Gauge, Slot, interrupt } from '../../host/interrupt.js';
import type { Owner } from '../../kernel/events.js';
import { runningInterval } from '../../requests/following.js';
import { answerable, inheritedOwner } from '../../requests/owner.js';
import type { Stream } from '../../requests/unwinding/stream.js';

/** A stream, or a request that has been answered, is followed while it is this busy. */
const IDLE_MS = 1000;
/** Growth that has taken longer is a leak's, unless it was charged to someone. */
const RECENT_MS = 60_000;
const MAX_STREAMS = 16;

const wallClock = Date.now;
const native = interrupt();
const { gauge } = native;

const level = (): number => gauge[Gauge.Heap] + gauge[Gauge.External];

export class Account {
  /** Growth that was charged since memory last fell, and what has survived of earlier charges. */
  recent = 0;
  settled = 0;
  largestCharge = 0;
  /** The least that the process has held since this account was opened. */
  floor = lastLevel;
  /** Each sampled Buffer, by its key in the addon, stands for this many bytes while it lives. */
  readonly buffers = new Map<number, number>();
  /** The streams and intervals that its memory came from. */
  readonly streams = new Set<Stream>();
  readonly intervals = new Set<NodeJS.Timeout>();
  readonly openedAt = wallClock();
  seenAt = this.openedAt;
  seenInTurn = 0;
  /** How many samples have charged it. */
  charges = 0;
  /** How often it has been found to hold too much. */
  convictions = 0;
  /** The frames, as text, of the latest sample that found it holding much. */
  lastSeenAt = '';

  /** `subject` is the owner, a stream, or for code with no owner the number of one turn of the loop. */
  constructor(
    readonly subject: Owner | Stream | number,
    readonly owner: Owner | undefined,
  ) {}

  get isStream(): boolean {
    return this.subject !== this.owner && typeof this.subject !== 'number';
  }

  get buffered(): number {
    let sum = 0;
    for (const [key, bytes] of this.buffers) {
      if (native.isAlive(key)) sum += bytes;
      else this.#drop(key);
    }
    return sum;
  }

  /** The estimate of the bytes that it holds. It includes garbage until that has been collected. */
  get held(): number {
    // One sample can bring in all that others put into the young generation, so no single one counts in full.
    const doubt = Math.min(this.largestCharge, gauge[Gauge.Young] + gauge[Gauge.Step]);
    return Math.min(Math.max(this.recent + this.settled - doubt, 0) + this.buffered, level() - this.floor);
  }

  #drop(key: number): void {
    native.forget(key);
    this.buffers.delete(key);
  }

  /** How much the whole process has grown in this account's life, if that has been short. */
  get recentGrowthOfAll(): number {
    return wallClock() - this.openedAt < RECENT_MS ? level() - this.floor : 0;
  }

  get isClosed(): boolean {
    const { owner, subject } = this;
    const now = wallClock();
    if (typeof subject === 'number') return subject !== native.state[Slot.LoopTurn];
    if (this.isStream)
      return (subject as Stream).destroyed || now - this.seenAt > IDLE_MS || now - this.openedAt > RECENT_MS;
    // A client that has left is never answered, so only its silence tells that the work is over.
    if (owner!.endedAt === 0) return owner!.connection.socket === undefined && now - this.seenAt > RECENT_MS;
    if (owner === inheritedOwner()) return !answerable(owner);
    // What an answered request has left behind is a leak, unless it is still at work.
    return this.seenInTurn <= owner!.endedInTurn || now - this.seenAt > IDLE_MS || !answerable(owner);
  }

  close(): void {
    for (const key of this.buffers.keys()) this.#drop(key);
    accounts.delete(this.subject);
    if (run?.account === this) run = undefined;
  }
}

const accounts = new Map<Account['subject'], Account>();
let opened = 0;
let lastLevel = level();
let lastHeap = gauge[Gauge.Heap];
/** All that was charged since memory last fell, to closed accounts too. */
let recentTotal = 0;
/** The growth since the last sample that weak references account for. */
let followedBytes = 0;
/** V8 likes to collect between two callbacks. What that brings to light goes to the next code that is sampled. */
let unclaimed = 0;

/** The resident size that the chunks and Buffers seen since the last sample would make, if all were kept. */
export const residentAtMost = (): number => gauge[Gauge.Resident] + followedBytes;

export function openAccounts(): Account[] {
  for (const account of accounts.values()) if (account.isClosed) account.close();
  return [...accounts.values()];
}

function accountOf(subject: Account['subject'], owner: Owner | undefined): Account {
  let account = accounts.get(subject);
  if (!account) {
    if (++opened % 64 === 0) openAccounts();
    accounts.set(subject, (account = new Account(subject, owner)));
  }
  account.seenAt = wallClock();
  account.seenInTurn = native.state[Slot.LoopTurn];
  const interval = runningInterval();
  if (interval) account.intervals.add(interval);
  return account;
}

export function runningAccount(): Account {
  const owner = answerable(inheritedOwner());
  return accountOf(owner ?? native.state[Slot.LoopTurn], owner);
}

/** Garbage is mostly young, so what was freed comes out of the recent charges first. */
function writeOff(freed: number, lowest: number): void {
  const recentLeft = recentTotal > freed ? 1 - freed / recentTotal : 0;
  const settledLeft = freed > recentTotal ? lowest / (lastLevel - recentTotal) : 1;
  for (const account of accounts.values()) {
    account.floor = Math.min(account.floor, lowest);
    if (account.isStream) continue;
    account.settled = account.settled * settledLeft + account.recent * recentLeft;
    account.recent = 0;
  }
  recentTotal = 0;
}

/** The account that every sample has found running since some moment in this turn of the loop, and the size then. */
let run: { account: Account; turn: number; resident: number } | undefined;

function noteResident(account: Account | undefined): void {
  const [turn, resident] = [native.state[Slot.LoopTurn], gauge[Gauge.Resident]];
  if (account && (run?.account !== account || run.turn !== turn)) run = { account, turn, resident };
  if (run) run.resident = Math.min(run.resident, resident);
}

/** How far the process has grown while `account` ran without a break. Writing to a new typed array shows only here. */
export function residentGrowthOf(account: Account): number {
  return run?.account === account && run.turn === native.state[Slot.LoopTurn]
    ? gauge[Gauge.Resident] - run.resident
    : 0;
}

/** Measures memory, and charges its growth to `account`. Without one, nobody is charged. */
export function takeSample(account: Account | undefined, isBetweenCallbacks = false): void {
  native.measureMemory();
  const lowest = Math.min(gauge[Gauge.Lowest], lastLevel);
  if (lowest < lastLevel) writeOff(lastLevel - lowest, lowest);
  const growth = level() - lowest;
  const heapGrowth = Math.min(Math.max(gauge[Gauge.Heap] - lastHeap, 0), growth);
  const charge = unclaimed + heapGrowth + Math.max(growth - heapGrowth - followedBytes, 0);
  unclaimed = isBetweenCallbacks ? charge : 0;
  recentTotal += growth;
  if (account && !isBetweenCallbacks) {
    account.recent += charge;
    account.charges += Number(charge > 0);
    account.largestCharge = Math.max(account.largestCharge, charge);
  }
  lastLevel = level();
  lastHeap = gauge[Gauge.Heap];
  noteResident(account);
  followedBytes = 0;
  openAccounts();
}

/** Notes that `account` holds `bytes` for as long as `buffer` lives. */
export function followBuffer(account: Account, buffer: ArrayBufferView, bytes: number): void {
  followedBytes += bytes;
  // A small Buffer is cut from a pool, which others' Buffers keep alive.
  account.buffers.set(native.remember(buffer.byteLength < buffer.buffer.byteLength ? buffer : buffer.buffer), bytes);
  // Memory that stays level is never sampled, and reading `buffered` is what clears out the dead.
  if (account.buffers.size % 256 === 0) void account.buffered;
}

/** Notes a sampled chunk, which stands for `bytes` that streams have delivered. Gives its owner's account, if any. */
export function noteChunk(stream: Stream, chunk: unknown, bytes: number): Account | undefined {
  const owner = answerable(inheritedOwner());
  // Some readers, such as fetch, copy what they read. Then all that is known is how much came in while memory grew.
  const own = accountOf(stream, owner);
  own.streams.add(stream);
  own.settled += bytes;
  if (!owner) return undefined;
  const account = accountOf(owner, owner);
  if (account.streams.size >= MAX_STREAMS) account.streams.delete(account.streams.values().next().value!);
  account.streams.add(stream);
  if (ArrayBuffer.isView(chunk)) followBuffer(account, chunk, bytes);
  return account;
}
