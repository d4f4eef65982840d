// One connection to one server, on a socket that Stanchion opens and ioredis speaks through.
import net from 'node:net';
import type { Redis, RedisOptions } from 'ioredis';
import type { Endpoint, Login, StoreAddress } from '../../config/store-url.js';

function dial({ host, port }: Endpoint, { tls, family, seeds }: StoreAddress): net.Socket {
  if (!tls) return net.connect({ host, port, family });
  const { connect, checkServerIdentity } = process.getBuiltinModule('node:tls');
  const options: net.TcpNetConnectOpts & import('node:tls').ConnectionOptions = {
    host,
    port,
    family,
    servername: net.isIP(host) ? undefined : host,
    // Sentinels and clusters often name a server by its address, and its certificate has the name that is in the URL.
    checkServerIdentity: (name, certificate) =>
      seeds.some((seed) => !checkServerIdentity(seed.host, certificate)) && net.isIP(host)
        ? undefined
        : checkServerIdentity(name, certificate),
  };
  return connect(options);
}

/** One attempt to reach a server. It never reconnects, queues commands or keeps the process alive. */
export class RedisConnection {
  readonly client: Redis;
  /** The first thing that went wrong, which says more than the "Connection is closed" that follows it. */
  failure: Error | undefined;
  #socket: net.Socket | undefined;

  constructor(
    Client: typeof Redis,
    readonly endpoint: Endpoint,
    address: StoreAddress,
    { username, password }: Login,
  ) {
    const fail = (error: Error): void => void (this.failure ??= error);
    const close = (): void => this.close();
    // Stanchion opens the socket itself, so that ioredis needs no network grant.
    const open = (): net.Socket => (this.#socket = dial(endpoint, address).unref().on('error', fail));
    class Connector {
      check = (): boolean => true;
      connect = async (): Promise<net.Socket> => open();
      disconnect = close;
    }
    const options = {
      Connector,
      username,
      password,
      connectionName: address.connectionName,
      lazyConnect: true,
      connectTimeout: 0,
      enableOfflineQueue: false,
      enableReadyCheck: false,
      disableClientInfo: true,
      retryStrategy: null,
      protocol: 2,
      maintNotifications: 'disabled',
    };
    this.client = new Client(options as unknown as RedisOptions & { replyMapping?: undefined }).on('error', fail);
  }

  /** ioredis would go on in database 0 if its own SELECT failed, so the command is sent here. */
  async open(db: number): Promise<void> {
    await this.client.connect();
    if (db === 0) return;
    await this.client.select(db).catch((error: Error) => {
      throw new Error(`SELECT ${db}: ${error.message}`);
    });
  }

  close(): void {
    this.#socket?.destroy();
  }
}
