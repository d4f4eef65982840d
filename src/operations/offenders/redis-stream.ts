import type { Redis } from 'ioredis';

const PAGE = 500;

export interface StreamOptions<Item> {
  key: string;
  /** About how many entries the stream keeps, and how many may wait to be written. */
  capacity: number;
  /** The stream expires this long after its last entry. */
  keptMs: number;
  encode(item: Item): Record<string, string | number>;
  /** `delayMs` is how long the entry lay in the store. */
  receive(fields: Record<string, string | undefined>, delayMs: number): void;
  /** What to write again if the store loses its data. */
  restore(): Item[];
}

function fieldsOf(flat: string[]): Record<string, string | undefined> {
  return Object.fromEntries(flat.flatMap((name, at) => (at % 2 === 0 ? [[name, flat[at + 1]]] : [])));
}

/**
 * One Redis stream. Each process reads on from where it stopped, so one that starts late or loses its connection
 * misses nothing, as it would with publish and subscribe.
 */
export class RedisStream<Item> {
  /** The store may have lost what was written: it restarted, failed over or was flushed. */
  inDoubt = false;
  #outbox: Item[] = [];
  /** The id of the last entry read. */
  #cursor: string | undefined;

  constructor(readonly options: StreamOptions<Item>) {}

  add(item: Item): void {
    if (this.#outbox.push(item) > this.options.capacity) this.#outbox.shift();
  }

  /** Reads a page and writes one. Returns whether there is more of either. */
  async exchange(client: Redis): Promise<boolean> {
    // Reading comes first, so that a store that refuses writes still delivers others' entries.
    const more = await this.#read(client);
    if (this.inDoubt && !more) {
      this.#putFirst(this.options.restore());
      this.inDoubt = false;
    }
    await this.write(client);
    return more || this.#outbox.length > 0;
  }

  async write(client: Redis): Promise<void> {
    const { key, capacity, keptMs, encode } = this.options;
    const items = this.#outbox.splice(0, PAGE);
    if (items.length === 0) return;
    const writes = items.map((item) =>
      client.xadd(key, 'MAXLEN', '~', capacity, '*', ...Object.entries(encode(item)).flat()),
    );
    try {
      await Promise.all([...writes, client.pexpire(key, Math.ceil(keptMs))]);
    } catch (error) {
      this.#putFirst(items);
      throw error;
    }
  }

  /** Returns whether there is more to read. */
  async #read(client: Redis): Promise<boolean> {
    const { key, receive } = this.options;
    const page = client.xrange(key, this.#cursor ?? '-', '+', 'COUNT', PAGE);
    const [entries, [seconds, microseconds]] = await Promise.all([page, client.time()]);
    if (this.#cursor !== undefined && entries.shift()?.[0] !== this.#cursor) {
      this.#cursor = undefined;
      this.inDoubt = true;
      return true;
    }
    const storeTime = Number(seconds) * 1000 + Number(microseconds) / 1000;
    for (const [id, flat] of entries) {
      // An entry's id starts with the time at which the store took it.
      receive({ id, ...fieldsOf(flat) }, storeTime - Number.parseInt(id));
      this.#cursor = id;
    }
    return entries.length >= PAGE - 1;
  }

  #putFirst(items: Item[]): void {
    this.#outbox = [...items, ...this.#outbox].slice(-this.options.capacity);
  }
}
