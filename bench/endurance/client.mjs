import { once } from 'node:events';
import http from 'node:http';
import { createRequire } from 'node:module';
import { text } from 'node:stream/consumers';
import { installPackages } from '../../scripts/build/packages.mjs';
import { packages } from '../../test/operations/support/server.mjs';

installPackages(packages);
const { WebSocket } = createRequire(`${packages}/`)('ws');

const deadline = () => AbortSignal.timeout(30_000);

/** Talks to the server from one loopback address. Without an `agent`, each request has a connection of its own. */
export function clientOf(port, localAddress, agent = false) {
  async function ask(path, { body, signal = deadline() } = {}) {
    const post = body && { method: 'POST', headers: { 'content-type': 'application/json' } };
    const request = http.request({ host: '127.0.0.1', port, path, localAddress, agent, signal, ...post });
    const [response] = await once(request.end(body && JSON.stringify(body)), 'response');
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  }

  async function connect() {
    const socket = new WebSocket(`ws://127.0.0.1:${port}`, { localAddress }).on('error', () => {});
    await once(socket, 'open', { signal: deadline() });
    const waiting = [];
    socket.on('message', (data) => waiting.shift()(`${data}`));
    socket.on('close', () => waiting.splice(0).forEach((resolve) => resolve('closed')));
    const say = (message) =>
      new Promise((resolve, reject) => {
        waiting.push(resolve);
        socket.send(message, (error) => error && reject(error));
        setTimeout(resolve, 30_000, 'no answer').unref();
      });
    return { say, close: () => socket.close() };
  }

  const api = (name, query) => ask(`/api/${name}?${new URLSearchParams(query)}`);
  return { ask, api, connect };
}
