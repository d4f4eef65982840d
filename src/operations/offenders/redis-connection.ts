import net from 'node:net';
import type { Redis, RedisOptions } from 'ioredis';

function dial(url: URL): net.Socket {
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const port = Number(url.port || 6379);
  if (url.protocol === 'redis:') return net.connect({ host, port });
  return process.getBuiltinModule('node:tls').connect({ host, port, servername: net.isIP(host) ? undefined : host });
}

/** One attempt to reach the store. It never reconnects, queues commands or keeps the process alive. */
export class RedisConnection {
  readonly client: Redis;
  /** The first thing that went wrong, which says more than the "Connection is closed" that follows it. */
  failure: Error | undefined;
  #socket: net.Socket | undefined;

  constructor(Client: typeof Redis, url: URL) {
    const fail = (error: Error): void => void (this.failure ??= error);
    const close = (): void => this.close();
    // Stanchion opens the socket itself, so that ioredis needs no network grant.
    const open = (): net.Socket => (this.#socket = dial(url).unref().on('error', fail));
    class Connector {
      check = (): boolean => true;
      connect = async (): Promise<net.Socket> => open();
      disconnect = close;
    }
    const options = {
      Connector,
      username: decodeURIComponent(url.username) || undefined,
      password: decodeURIComponent(url.password) || undefined,
      db: Number(url.pathname.slice(1)),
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

  close(): void {
    this.#socket?.destroy();
  }
}
