// Finds the server that holds each key. ioredis's own Sentinel and Cluster clients open sockets and set timers of
// their own, which would need a grant and keep the process alive. So its plain client does the asking.
import type { Redis } from 'ioredis';
import { type Endpoint, type Login, type StoreAddress, formatEndpoint } from '../../config/store-url.js';
import { RedisConnection } from './redis-connection.js';

const MOST_REDIRECTIONS = 5;

/** The connections of one attempt to use the store. After any failure, another attempt starts from the seeds. */
export class RedisServers {
  readonly #open = new Map<string, RedisConnection>();
  /** Where a cluster has sent each key. The others are at `#home`. */
  readonly #owners = new Map<string, RedisConnection>();
  #home: RedisConnection | undefined;
  /** The one that is being waited for, or that failed last. */
  current: RedisConnection | undefined;

  constructor(
    private readonly Client: typeof Redis,
    private readonly address: StoreAddress,
  ) {}

  /** Tries the seeds in turn, and throws the last one's error. */
  async open(): Promise<void> {
    const { seeds, sentinel } = this.address;
    for (const seed of seeds) {
      try {
        this.#home = await this.#connect(sentinel ? await this.#askForPrimary(seed, sentinel) : seed);
        return;
      } catch (error) {
        this.close();
        if (seed === seeds.at(-1)) throw error;
      }
    }
  }

  clientFor(key: string): Redis | undefined {
    return (this.#owners.get(key) ?? this.#home)?.client;
  }

  /** Runs `commands` on the server that holds `key`, and again on another if a cluster says that the key is there. */
  async withKey(key: string, commands: (client: Redis) => Promise<void>): Promise<void> {
    for (let redirections = 0; ; redirections++) {
      const { client, endpoint } = (this.current = this.#owners.get(key) ?? this.#home!);
      try {
        return await commands(client);
      } catch (error) {
        const [, host, port] = /^MOVED \d+ \[?(.*?)\]?:(\d+)$/.exec((error as Error).message) ?? [];
        if (port === undefined || redirections === MOST_REDIRECTIONS) throw error;
        // With no host, the other server is reached by the same name as this one.
        this.#owners.set(key, await this.#connect({ host: host || endpoint.host, port: Number(port) }));
      }
    }
  }

  close(): void {
    for (const connection of this.#open.values()) connection.close();
    this.#open.clear();
  }

  async #connect(endpoint: Endpoint, login: Login = this.address, db = this.address.db): Promise<RedisConnection> {
    const name = formatEndpoint(endpoint);
    const known = this.#open.get(name);
    if (known) return known;
    const connection = (this.current = new RedisConnection(this.Client, endpoint, this.address, login));
    this.#open.set(name, connection);
    await connection.open(db);
    return connection;
  }

  /** In a failover the sentinels close every connection to the old primary, so asking once for each attempt will do. */
  async #askForPrimary(seed: Endpoint, sentinel: Login & { name: string }): Promise<Endpoint> {
    const { client } = await this.#connect(seed, sentinel, 0);
    const primary = (await client.call('SENTINEL', 'get-master-addr-by-name', sentinel.name)) as string[] | null;
    if (!primary) throw new Error(`it knows no primary named ${sentinel.name}`);
    this.close();
    return { host: primary[0]!, port: Number(primary[1]) };
  }
}
