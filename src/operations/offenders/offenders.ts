import type { IncomingHttpHeaders } from 'node:http';
import type { OffendersConfig } from '../../config/sections/operations.js';
import { type Owner, type StanchionEvent, publish, warn } from '../../kernel/events.js';
import { later, now } from '../schedule.js';
import { type Client, clientIdentifier, warnOfProxy } from './identity.js';
import type { Link, Notice } from './notice.js';
import { Refusals } from './refusal.js';
import { type BanRules, BanTable } from './table.js';

const CLIENT = Symbol('client');
type Admitted = Owner & { [CLIENT]?: Client };

const wallClock = Date.now;
const origin = `${process.pid.toString(36)}${Math.random().toString(36).slice(2)}`;
const isOwn = ({ id }: Notice): boolean => id.endsWith(origin);

/** Turns timeouts, crashes and memory bombs into strikes and bans, and refuses banned clients. */
export class Offenders {
  readonly rules: BanRules;
  readonly table: BanTable;
  readonly refusals = new Refusals();
  readonly links: Link[] = [];
  readonly #identify: ReturnType<typeof clientIdentifier>;
  readonly #unsettled: Admitted[] = [];
  readonly #struckForTask = new WeakSet<Owner>();
  #sequence = 0;

  constructor(config: OffendersConfig) {
    const { strikes = 3, window: windowMs = 600_000, ban: banMs = 600_000, maxClients = 10_000 } = config;
    this.rules = { strikes, windowMs, banMs, maxClients };
    this.#identify = clientIdentifier(config);
    this.table = new BanTable(this.rules, () => {
      const problem = `More than ${maxClients} clients are banned, so the oldest bans end early.`;
      warn('STANCHION_BAN_TABLE_FULL', `${problem} Raise offenders.maxClients.`);
    });
  }

  /** Returns true once it has refused the request. */
  gate(owner: Admitted, headers: IncomingHttpHeaders | undefined): boolean {
    // Pipelined requests arrive in one callback, and must not outrun their own strikes.
    if (this.#unsettled.length > 0) this.#settle();
    const { key } = (owner[CLIENT] = this.#identify(owner, headers));
    const remainingMs = key === undefined ? 0 : this.table.remainingMs(key, now);
    if (remainingMs > 0) this.refusals.refuse(owner, key!, remainingMs);
    return remainingMs > 0;
  }

  /** Runs in the middle of the stalled callback, so it only takes a note. */
  noteFault(event: StanchionEvent, owner: Owner | undefined): void {
    // A task that was refused at once cost nothing, and the stall behind the refusal was not this request's.
    if (!owner || event.repeat || event.refused) return;
    // One slow disk can fail all of a request's tasks together.
    if (event.kind === 'task' && this.#struckForTask.has(owner)) return;
    later(() => this.#settle());
    if (event.kind === 'task') this.#struckForTask.add(owner);
    this.#unsettled.push(owner);
  }

  /** Takes in another process's notice. */
  receive(notice: Notice): void {
    if (isOwn(notice)) return;
    const ban = this.table.apply(notice);
    // When strikes cross between processes, each works out the ban, and the one with the last strike tells of it.
    if (ban && isOwn(ban)) this.#announce(ban);
  }

  /** Returns whether the client was banned. */
  unban(client: string): boolean {
    const banned = this.table.remainingMs(client, now) > 0;
    const notice = this.#notice('unban', client);
    this.table.apply(notice);
    this.#share(notice);
    if (banned) publish('unban', { message: `${client} is no longer banned`, client });
    return banned;
  }

  ownBans(): Notice[] {
    return this.table.activeBans(now()).filter(isOwn);
  }

  #settle(): void {
    for (let owner; (owner = this.#unsettled.shift());) {
      const client = owner[CLIENT];
      if (client?.key !== undefined) this.#strike(client.key, client, owner);
      else if (client?.hidden) {
        const problem = 'A request failed and nobody got a strike, because its client has no known address.';
        warn('STANCHION_NO_CLIENT_ADDRESS', `${problem} Check offenders.trustedProxies and offenders.forwardedHeader.`);
      }
    }
  }

  #strike(key: string, client: Client, owner: Owner): void {
    const strike = this.#notice('strike', key);
    if (this.table.remainingMs(key, now) === 0) this.#share(strike);
    const ban = this.table.apply(strike);
    if (ban) {
      if (client.forwards) warnOfProxy(key);
      this.#announce({ ...ban, id: strike.id }, owner, client.forwards || client.private);
    }
    // A connection that carries no requests never passes the gate again.
    if (owner.kind === 'connection' && this.table.remainingMs(key, now) > 0) owner.connection.socket?.destroy();
  }

  #announce(ban: Notice, owner?: Owner, mayBeProxy = false): void {
    const { client, ms: banMs } = ban;
    const { strikes } = this.rules;
    this.#share(ban);
    const hint = mayBeProxy ? '; if it is your proxy, list it in offenders.trustedProxies' : '';
    const message = `${client} is banned for ${banMs / 1000} s after ${strikes} strike${strikes > 1 ? 's' : ''}${hint}`;
    publish('ban', { message, client, strikes, banMs }, owner);
  }

  #share(notice: Notice): void {
    for (const link of this.links) link(notice);
  }

  #notice(kind: Notice['kind'], client: string): Notice {
    const id = `${wallClock().toString(36)}-${(this.#sequence++).toString(36).padStart(6, '0')}-${origin}`;
    return { kind, client, id, at: now(), ms: 0 };
  }
}
