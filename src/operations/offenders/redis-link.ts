import type { Redis } from 'ioredis';
import { type StoreAddress, formatEndpoint } from '../../config/store-url.js';
import { publish } from '../../kernel/events.js';
import { after } from '../schedule.js';
import { RedisServers } from './redis-servers.js';
import { RedisStream, type StreamOptions } from './redis-stream.js';

const POLL_MS = 200;
/** Counted in polls and not in time, so that a stalled event loop is not taken for a dead store. */
const PATIENCE_POLLS = 15;
const RETRY_POLLS = 3;

interface Carried {
  key: string;
  stream: Pick<RedisStream<unknown>, 'exchange' | 'inDoubt'>;
  onRefusal: ((cause: string) => void) | undefined;
  /** The connection on which the store refused this stream. */
  refusedOn?: Redis;
}

/** An error may quote the command that failed, and AUTH holds the password. */
const causeOf = (error: Error): string =>
  (error as NodeJS.ErrnoException).code ?? error.message.replace(/['"`].*/s, '').slice(0, 100);

/** Stays connected to the store, and polls the streams that are shared through it. */
export class RedisLink {
  /** Undefined until the first attempt ends. */
  up: boolean | undefined;
  #servers: RedisServers | undefined;
  readonly #carried: Carried[] = [];
  #busy = false;
  #pollsWaited = 0;

  constructor(private readonly options: { address: StoreAddress; loadClient(): typeof Redis }) {}

  start(): void {
    this.#poll();
  }

  /**
   * Returns the function that sends through the stream. With `onRefusal`, the others go on if the store refuses this
   * one, as it does for a user whose rights name their keys alone.
   */
  carry<Item>(options: StreamOptions<Item>, onRefusal?: Carried['onRefusal']): (item: Item) => void {
    const stream = new RedisStream(options);
    this.#carried.push({ key: options.key, stream, onRefusal });
    return (item) => {
      stream.add(item);
      const client = this.up && this.#servers?.clientFor(options.key);
      if (!client) return;
      // Under attack each turn of the event loop is long, so the item does not wait for a read to end.
      // If the write fails, the item is back in the outbox, and the next exchange reports why.
      stream.write(client).catch(Boolean);
      void this.#exchange();
    };
  }

  #poll(): void {
    after(POLL_MS, () => this.#poll());
    this.#pollsWaited++;
    const awaited = this.#servers?.current;
    if (this.#busy && this.#pollsWaited > PATIENCE_POLLS && awaited) {
      awaited.failure ??= new Error('no answer');
      awaited.close();
      // The next seed gets a wait of its own.
      this.#pollsWaited = 0;
    } else if (this.up !== false || this.#pollsWaited >= RETRY_POLLS) {
      void this.#exchange();
    }
  }

  async #exchange(): Promise<void> {
    if (this.#busy) return;
    this.#busy = true;
    this.#pollsWaited = 0;
    try {
      if (!this.#servers) {
        this.#servers = new RedisServers(this.options.loadClient(), this.options.address);
        await this.#servers.open();
      }
      for (const carried of this.#carried)
        await this.#servers.withKey(carried.key, (client) => this.#catchUp(carried, client));
      this.#report(undefined);
    } catch (error) {
      this.#report(this.#servers?.current?.failure ?? (error as Error));
      this.#servers?.close();
      this.#servers = undefined;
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
    const store = this.options.address.seeds.map(formatEndpoint).join(',');
    if (!error) return publish('store', { message: `sharing bans through ${store}`, store, up: true });
    const failed = this.#servers?.current && formatEndpoint(this.#servers.current.endpoint);
    const cause = `${failed && failed !== store ? `${failed}: ` : ''}${causeOf(error)}`;
    publish('store', { message: `cannot use ${store} (${cause}); bans stay local until it is back`, store, up: false });
  }
}
