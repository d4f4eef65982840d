// Decides who is banned. Each timeout, crash or memory error with a sure owner is a strike against that client, and
// enough strikes within a window earn a ban. So does too much time on the event loop, where that is limited.
//
// Each process checks requests against its own table, and tells other processes of changes by notices. So no request
// waits on a store, and the price is that a ban reaches the others a moment late.
import type { IncomingHttpHeaders } from 'node:http';
import type { OffendersConfig } from '../../config/sections/operations.js';
import { type Owner, type StanchionEvent, publish, warn } from '../../kernel/events.js';
import { ClientTime, DEFAULT_WINDOW_MS } from '../client-time.js';
import { origin } from '../origin.js';
import { later, now } from '../schedule.js';
import { type Client, clientIdentifier, warnOfProxy } from './identity.js';
import type { Link, Notice } from './notice.js';
import { Refusals, refuseOverflow } from './refusal.js';
import { type BanRules, BanTable } from './table.js';

const CLIENT = Symbol('client');
type IdentifiedOwner = Owner & { [CLIENT]?: Client };

/** Clients with no known address share one sum of loop time, which earns a warning in place of a ban. */
const HIDDEN_CLIENTS = '';

const wallClock = Date.now;
const isOwn = ({ id }: Notice): boolean => id.endsWith(origin);

function warnOfHiddenClient(problem: string): void {
  warn('STANCHION_NO_CLIENT_ADDRESS', `${problem} Check offenders.trustedProxies and offenders.forwardedHeader.`);
}

/** Turns timeouts, crashes, memory bombs and time on the event loop into bans, and refuses banned clients. */
export class Offenders {
  readonly rules: BanRules;
  readonly loopTimeMs: number;
  readonly table: BanTable;
  readonly refusals = new Refusals();
  readonly links: Link[] = [];
  readonly #identify: ReturnType<typeof clientIdentifier>;
  readonly #awaitingStrike: IdentifiedOwner[] = [];
  readonly #hasStrikeForTask = new WeakSet<Owner>();
  readonly #loopTime: ClientTime;
  /** Owners whose client has used up its loop time, or was banned while they were connected. */
  readonly #overspent = new Set<IdentifiedOwner>();
  #sequence = 0;

  constructor(config: OffendersConfig) {
    const { strikes = 3, window: windowMs = DEFAULT_WINDOW_MS, ban: banMs = 600_000, maxClients = 10_000 } = config;
    this.rules = { strikes, windowMs, banMs, maxClients };
    this.loopTimeMs = config.loopTime ?? Infinity;
    this.#loopTime = new ClientTime(windowMs, maxClients);
    this.#identify = clientIdentifier(config);
    this.table = new BanTable(this.rules, () => {
      const problem = `More than ${maxClients} clients are banned, so the oldest bans end early.`;
      warn('STANCHION_BAN_TABLE_FULL', `${problem} Raise offenders.maxClients.`);
    });
  }

  /** Returns true once it has refused the request. */
  gate(owner: IdentifiedOwner, headers: IncomingHttpHeaders | undefined): boolean {
    // Pipelined requests arrive in one callback, and must not outrun their own strikes.
    if (this.#awaitingStrike.length + this.#overspent.size > 0) this.#applyNotes();
    const { key, overflows } = (owner[CLIENT] = this.#identify(owner, headers));
    if (overflows) return refuseOverflow(owner);
    const remainingMs = key === undefined ? 0 : this.table.remainingMs(key, now);
    if (remainingMs > 0) this.refusals.refuse(owner, key!, remainingMs);
    return remainingMs > 0;
  }

  /** Runs in the middle of the stalled callback, so it only takes a note. */
  noteFault(event: StanchionEvent, owner: Owner | undefined): void {
    // A task that was refused at once cost nothing, and the stall behind the refusal was not this request's.
    // At a hot spot, though, it is refused for its own size.
    if (!owner || event.repeat || (event.refused && event.refused !== 'hot-spot')) return;
    // One slow disk can fail all of a request's tasks together.
    if (event.kind === 'task' && this.#hasStrikeForTask.has(owner)) return;
    later(() => this.#applyNotes());
    if (event.kind === 'task') this.#hasStrikeForTask.add(owner);
    this.#awaitingStrike.push(owner);
  }

  /** Runs in the middle of the owner's code, so it only takes a note. */
  noteLoopTime(owner: IdentifiedOwner, ms: number): void {
    const client = owner[CLIENT];
    const key = client?.hidden ? HIDDEN_CLIENTS : client?.key;
    if (key === undefined || this.#overspent.has(owner)) return;
    const isBanned = this.table.remainingMs(key, now) > 0;
    if (isBanned ? owner.kind !== 'connection' : this.#loopTime.charge(key, ms, now()) < this.loopTimeMs) return;
    later(() => this.#applyNotes());
    this.#overspent.add(owner);
  }

  /** Takes in another process's notice. */
  receive(notice: Notice): void {
    if (isOwn(notice)) return;
    const ban = this.table.apply(notice);
    if (ban || notice.kind !== 'strike') this.#loopTime.forget(notice.client);
    // When strikes cross between processes, each works out the ban, and the one with the last strike tells of it.
    if (ban && isOwn(ban)) this.#announce(ban, 'strikes');
  }

  /** The name under which its client can be banned, if it can. */
  keyOf(owner: IdentifiedOwner): string | undefined {
    return owner[CLIENT]?.key;
  }

  /** Returns whether the client was banned. */
  unban(client: string): boolean {
    const banned = this.table.remainingMs(client, now) > 0;
    const notice = this.#notice('unban', client);
    this.table.apply(notice);
    this.#loopTime.forget(client);
    this.#share(notice);
    if (banned) publish('unban', { message: `${client} is no longer banned`, client });
    return banned;
  }

  ownBans(): Notice[] {
    return this.table.activeBans(now()).filter(isOwn);
  }

  #applyNotes(): void {
    for (let owner; (owner = this.#awaitingStrike.shift());) {
      const client = owner[CLIENT];
      if (client?.key !== undefined) this.#strike(client.key, owner);
      else if (client?.hidden) {
        warnOfHiddenClient('A request failed and nobody got a strike, because its client has no known address.');
      }
    }
    for (const owner of this.#overspent) {
      this.#overspent.delete(owner);
      const { key } = owner[CLIENT]!;
      if (key !== undefined) this.#banForLoopTime(key, owner);
      else {
        this.#loopTime.forget(HIDDEN_CLIENTS);
        warnOfHiddenClient(
          'Requests used up offenders.loopTime and nobody was banned, because they have no known address.',
        );
      }
    }
  }

  #strike(key: string, owner: Owner): void {
    const strike = this.#notice('strike', key);
    if (this.table.remainingMs(key, now) === 0) this.#share(strike);
    const ban = this.table.apply(strike);
    if (ban) this.#announce({ ...ban, id: strike.id }, 'strikes', owner);
    this.#closeIfBanned(key, owner);
  }

  #banForLoopTime(key: string, owner: Owner): void {
    // Since the note was taken, a ban may have begun or been lifted. Either one clears the sum.
    if (this.#loopTime.charge(key, 0, now()) >= this.loopTimeMs) {
      const ban = { ...this.#notice('ban', key), ms: this.rules.banMs };
      this.table.apply(ban);
      this.#announce(ban, 'loopTime', owner);
    }
    this.#closeIfBanned(key, owner);
  }

  /** A connection that carries no requests never passes the gate again. */
  #closeIfBanned(key: string, owner: Owner): void {
    if (owner.kind === 'connection' && this.table.remainingMs(key, now) > 0) owner.connection.socket?.destroy();
  }

  #announce(ban: Notice, reason: 'strikes' | 'loopTime', owner?: IdentifiedOwner): void {
    const { client, ms: banMs } = ban;
    const { strikes, windowMs } = this.rules;
    const { loopTimeMs } = this;
    const sender = owner?.[CLIENT];
    if (sender?.forwards) warnOfProxy(client);
    this.#loopTime.forget(client);
    this.#share(ban);
    const [cause, facts] =
      reason === 'strikes'
        ? [`${strikes} strike${strikes > 1 ? 's' : ''}`, { strikes }]
        : [`taking ${loopTimeMs} ms of the event loop's time within ${windowMs / 1000} s`, { loopTimeMs, windowMs }];
    const hint =
      sender?.forwards || sender?.private ? '; if it is your proxy, list it in offenders.trustedProxies' : '';
    const message = `${client} is banned for ${banMs / 1000} s after ${cause}${hint}`;
    publish('ban', { message, client, reason, ...facts, banMs }, owner);
  }

  #share(notice: Notice): void {
    for (const link of this.links) link(notice);
  }

  #notice(kind: Notice['kind'], client: string): Notice {
    const id = `${wallClock().toString(36)}-${(this.#sequence++).toString(36).padStart(6, '0')}-${origin}`;
    return { kind, client, id, at: now(), ms: 0 };
  }
}
