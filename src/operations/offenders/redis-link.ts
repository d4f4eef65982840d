import type { Redis } from 'ioredis';
import { publish } from '../../kernel/events.js';
import { after } from '../schedule.js';
import { RedisConnection } from './redis-connection.js';
import { RedisStream, type StreamOptions } from './redis-stream.js';

const POLL_MS = 200;
/** Counted in polls and not in time, so that a stalled event loop is not taken for a dead store. */
const PATIENCE_POLLS = 15;
const RETRY_POLLS = 3;

interface Carried {
  stream: Pick<RedisStream<unknown>, 'exchange' | 'inDoubt'>;
  onRefusal: ((cause: string) => void) | undefined;
  /** The connection on which the store refused this stream. */
  refusedOn?: Redis;
}

/** An error may quote the command that failed, and AUTH holds the password. */
const causeOf = (error: Error): string =>
  (error as NodeJS.ErrnoException).code ?? error.message.replace(/['"`].*/s, '').slice(0, 100);

/** Keeps one connection to the store, and polls the streams that are shared through it. */
export class RedisLink {
  /** Undefined until the first attempt ends. */
  up: boolean | undefined;
  #connection: RedisConnection | undefined;
  readonly #carried: Carried[] = [];
  #busy = false;
  #pollsWaited = 0;

  constructor(private readonly options: { url: URL; loadClient(): typeof Redis }) {}

  start(): void {
    this.#poll();
  }

  /**
   * Returns the function that sends through the stream. With `onRefusal`, the others go on if the store refuses this
   * one, as it does for a user whose rights name their keys alone.
   */
  carry<Item>(options: StreamOptions<Item>, onRefusal?: Carried['onRefusal']): (item: Item) => void {
    const stream = new RedisStream(options);
    this.#carried.push({ stream, onRefusal });
    return (item) => {
      stream.add(item);
      if (!this.up || !this.#connection) return;
      // Under attack each turn of the event loop is long, so the item does not wait for a read to end.
      // If the write fails, the item is back in the outbox, and the next exchange reports why.
      stream.write(this.#connection.client).catch(Boolean);
      void this.#exchange();
    };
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
      for (const carried of this.#carried) await this.#catchUp(carried, client);
      this.#report(undefined);
    } catch (error) {
      this.#report(this.#connection?.failure ?? (error as Error));
      this.#connection?.close();
      this.#connection = undefined;
      for (const { stream } of this.#carried) stream.inDoubt = true;
    } finally {
      this.#busy = false;
      this.#pollsWaited = 0;
    }
  }

  async #catchUp(carried: Carried, client: Redis): Promise<void> {
    if (carried.refusedOn === client) return;
    try {
      while (await carried.stream.exchange(client)) this.#pollsWaited = 0;
    } catch (error) {
      if (!carried.onRefusal || !/^(NOPERM|WRONGTYPE) /.test((error as Error).message)) throw error;
      carried.refusedOn = client;
      carried.onRefusal(causeOf(error as Error));
    }
  }

  #report(error: Error | undefined): void {
    const wasUp = this.up;
    this.up = !error;
    if (this.up === wasUp) return;
    const store = this.options.url.host;
    if (!error) return publish('store', { message: `sharing bans through ${store}`, store, up: true });
    const cause = causeOf(error);
    publish('store', { message: `cannot use ${store} (${cause}); bans stay local until it is back`, store, up: false });
  }
}
