import type { Redis } from 'ioredis';
import { publish } from '../../kernel/events.js';
import { after } from '../schedule.js';
import { type Notice, decodeNotice, encodeNotice } from './notice.js';
import { RedisConnection } from './redis-connection.js';
import type { BanRules } from './table.js';

const POLL_MS = 200;
/** Counted in polls and not in time, so that a stalled event loop is not taken for a dead store. */
const PATIENCE_POLLS = 15;
const RETRY_POLLS = 3;
const PAGE = 500;

export interface RedisLinkOptions {
  url: URL;
  stream: string;
  rules: BanRules;
  loadClient(): typeof Redis;
  receive(notice: Notice): void;
  /** The bans to announce again if the store loses its data. */
  ownBans(): Notice[];
}

function fieldsOf(flat: string[]): Record<string, string | undefined> {
  return Object.fromEntries(flat.flatMap((name, at) => (at % 2 === 0 ? [[name, flat[at + 1]]] : [])));
}

/**
 * Shares notices through a Redis stream. Each process reads on from where it stopped, so one that starts late
 * or loses its connection misses nothing, as it would with publish and subscribe.
 */
export class RedisLink {
  /** Undefined until the first attempt ends. */
  up: boolean | undefined;
  #connection: RedisConnection | undefined;
  #outbox: Notice[] = [];
  /** The id of the last entry read. */
  #cursor: string | undefined;
  /** The store may have lost what was written: it restarted, failed over or was flushed. */
  #inDoubt = false;
  #busy = false;
  #pollsWaited = 0;
  readonly #capacity: number;

  constructor(private readonly options: RedisLinkOptions) {
    this.#capacity = options.rules.maxClients * (options.rules.strikes + 1);
  }

  start(): void {
    this.#poll();
  }

  send(notice: Notice): void {
    if (this.#outbox.push(notice) > this.#capacity) this.#outbox.shift();
    if (!this.up || !this.#connection) return;
    // Under attack each turn of the event loop is long, so the notice does not wait for a read to end.
    // If the write fails, the notice is back in the outbox, and the next exchange reports why.
    this.#write(this.#connection.client).catch(Boolean);
    void this.#exchange();
  }

  #poll(): void {
    after(POLL_MS, () => this.#poll());
    this.#pollsWaited++;
    if (this.#busy && this.#pollsWaited > PATIENCE_POLLS && this.#connection) {
      this.#connection.failure ??= new Error('no answer');
      this.#connection.close();
    } else if (this.up !== false || this.#pollsWaited >= RETRY_POLLS) {
      void this.#exchange();
    }
  }

  async #exchange(): Promise<void> {
    if (this.#busy) return;
    this.#busy = true;
    this.#pollsWaited = 0;
    try {
      if (!this.#connection) {
        this.#connection = new RedisConnection(this.options.loadClient(), this.options.url);
        await this.#connection.client.connect();
      }
      const { client } = this.#connection;
      for (let more = true; more || this.#outbox.length > 0; this.#pollsWaited = 0) {
        // Reading comes first, so that a store that refuses writes still delivers others' bans.
        more = await this.#read(client);
        if (this.#inDoubt && !more) {
          this.#putFirst(this.options.ownBans());
          this.#inDoubt = false;
        }
        await this.#write(client);
      }
      this.#report(undefined);
    } catch (error) {
      this.#report(this.#connection?.failure ?? (error as Error));
      this.#connection?.close();
      this.#connection = undefined;
      this.#inDoubt = true;
    } finally {
      this.#busy = false;
      this.#pollsWaited = 0;
    }
  }

  /** Returns whether there is more to read. */
  async #read(client: Redis): Promise<boolean> {
    const { stream, receive } = this.options;
    const page = client.xrange(stream, this.#cursor ?? '-', '+', 'COUNT', PAGE);
    const [entries, [seconds, microseconds]] = await Promise.all([page, client.time()]);
    if (this.#cursor !== undefined && entries.shift()?.[0] !== this.#cursor) {
      this.#cursor = undefined;
      this.#inDoubt = true;
      return true;
    }
    const storeTime = Number(seconds) * 1000 + Number(microseconds) / 1000;
    for (const [id, flat] of entries) {
      // An entry's id starts with the time at which the store took it.
      const notice = decodeNotice({ id, ...fieldsOf(flat) }, storeTime - Number.parseInt(id));
      if (notice) receive(notice);
      this.#cursor = id;
    }
    return entries.length >= PAGE - 1;
  }

  async #write(client: Redis): Promise<void> {
    const { stream, rules } = this.options;
    const notices = this.#outbox.splice(0, PAGE);
    if (notices.length === 0) return;
    const writes = notices.map((notice) =>
      client.xadd(stream, 'MAXLEN', '~', this.#capacity, '*', ...Object.entries(encodeNotice(notice)).flat()),
    );
    try {
      await Promise.all([...writes, client.pexpire(stream, Math.ceil(Math.max(rules.banMs, rules.windowMs)))]);
    } catch (error) {
      this.#putFirst(notices);
      throw error;
    }
  }

  #putFirst(notices: Notice[]): void {
    this.#outbox = [...notices, ...this.#outbox].slice(-this.#capacity);
  }

  #report(error: Error | undefined): void {
    const wasUp = this.up;
    this.up = !error;
    if (this.up === wasUp) return;
    const store = this.options.url.host;
    if (!error) return publish('store', { message: `sharing bans through ${store}`, store, up: true });
    // An error may quote the command that failed, and AUTH holds the password.
    const cause = (error as NodeJS.ErrnoException).code ?? error.message.replace(/['"`].*/s, '').slice(0, 100);
    publish('store', { message: `cannot use ${store} (${cause}); bans stay local until it is back`, store, up: false });
  }
}
