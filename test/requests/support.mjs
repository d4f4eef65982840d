import net from 'node:net';
import path from 'node:path';
import { HELPERS, serve as serveFrom } from '../timeouts/support.mjs';

export const packages = path.join(import.meta.dirname, 'packages');
export const LISTEN = `.listen(0, '127.0.0.1', function () { console.log('port', this.address().port); });`;

/** Starts a server with default settings, unless `config` or `options` give others. `boom` throws an ordinary error. */
export function serve(t, source, { config, ...options } = {}) {
  const files = { 'app.cjs': `${HELPERS} const boom = () => { throw new Error('boom'); };\n${source}` };
  return serveFrom(
    t,
    { ...files, ...(config && { 'stanchion.json': config }) },
    { from: packages, flags: [], ...options },
  );
}

/** An HTTP server with these routes, given as source, beside `/`. */
export const routed = (routes) => `const routes = { '/': (req, res) => res.end('ok'), ${routes} };
  const server = require('http').createServer((req, res) => routes[req.url.split('?')[0]](req, res))${LISTEN}`;

/** The status, or 'cut off'. */
export const statusOf = (server, route, init) =>
  server
    .get(route, init)
    .then(async (response) => (await response.arrayBuffer(), response.status))
    .catch(() => 'cut off');

export const connect = ({ port }) =>
  net
    .connect(port, '127.0.0.1')
    .setEncoding('utf8')
    .on('error', () => {});

/** Resolves once the server has logged this many events of a type. */
export async function logged(server, type, count = 1) {
  await server.waitFor(new RegExp(`(?:stanchion: ${type}:[^]*?){${count}}`), 'stderr');
  return server.events(type);
}
