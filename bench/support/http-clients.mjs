// Keep-alive clients that do an exact number of requests. Unlike wrk, they all connect before the load starts and
// every request is waited for: a busy Node accepts slowly, and a timed run would leave most of 10,000 clients outside.
import { once } from 'node:events';
import net from 'node:net';

export const request = (url, headers = '') => `GET ${url} HTTP/1.1\r\nHost: localhost\r\n${headers}\r\n`;

/** One buffer for every socket keeps the clients cheaper than any server that they load. */
const buffer = Buffer.alloc(64 * 1024);

export class HttpClients {
  #port;
  #sockets = [];
  #load;

  constructor(port) {
    this.#port = port;
  }

  async #connect() {
    let missing = 0;
    const callback = (length) => {
      // Each reply's head comes in one piece, and gives the length of the body.
      if (missing === 0) {
        const head = buffer.latin1Slice(0, buffer.indexOf('\r\n\r\n') + 4);
        const bodyLength = head.startsWith('HTTP/1.1 304')
          ? 0
          : /^HTTP\/1.1 200.*?content-length: (\d+)/is.exec(head)?.[1];
        if (bodyLength === undefined) return this.#load.fail(new Error(`a request failed:\n${head}`));
        missing = head.length + Number(bodyLength);
      }
      if ((missing -= length) === 0) this.#load.answered(socket);
    };
    const socket = net.connect({ port: this.#port, host: '127.0.0.1', noDelay: true, onread: { buffer, callback } });
    await once(socket, 'connect');
    socket.on('error', (error) => this.#load.fail(error));
    return socket.on('end', () => this.#load.fail(new Error('the server closed a connection')));
  }

  #send(sockets, count, requests) {
    let [sent, answered] = [0, 0];
    const next = (socket) => sent < count && socket.write(requests[sent++ % requests.length], 'latin1');
    return new Promise((resolve, fail) => {
      this.#load = { fail, answered: (socket) => (++answered === count ? resolve() : next(socket)) };
      sockets.forEach(next);
    });
  }

  /** Sends `count` of `requests`, in rotation, from that many `clients`. A new client first sends `greeting`. */
  async load({ clients, count, requests, greeting = requests[0] }) {
    // On a busy machine, a server's keep-alive time can run out while the others have their turns.
    this.#sockets = this.#sockets.filter((socket) => socket.writable);
    while (this.#sockets.length < clients) {
      const length = Math.min(250, clients - this.#sockets.length);
      const batch = await Promise.all(Array.from({ length }, () => this.#connect()));
      // An answer shows that the server has accepted the connection.
      await this.#send(batch, length, [greeting]);
      this.#sockets.push(...batch);
    }
    if (count > 0) await this.#send(this.#sockets.slice(0, clients), count, requests);
  }

  close() {
    for (const socket of this.#sockets) socket.destroy();
  }
}
