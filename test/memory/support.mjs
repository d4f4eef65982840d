import { routed, serve } from '../requests/support.mjs';

export { logged, statusOf } from '../requests/support.mjs';
export { statusMb } from '../outages/support.mjs';

export const HEAP_MB = 64;
export const LIMIT_MB = 400;
/** The budget is so long that the clock cannot do the work. */
export const FLAGS = [`--max-old-space-size=${HEAP_MB}`, '--memory-limit', `${LIMIT_MB}MB`, '--timeout', '30s'];

const PRELUDE = `const MB = 2 ** 20, zlib = require('zlib'), { setImmediate: turn, setTimeout: sleep } = require('timers/promises');
  const zeros = (megabytes) => Buffer.concat(Array(megabytes / 8).fill(globalThis.packed ??= zlib.gzipSync(Buffer.alloc(8 * MB))));
  /** Answers with the name of what the work threw, which it recognises. */
  const caught = (work) => async (req, res) => {
    try { await work(req, res); res.end('served'); } catch (error) {
      const inner = error.cause ?? error;
      res.end(inner.code === 'ERR_STANCHION_MEMORY' ? inner.name : String(error.stack));
    }
  };`;

export const serveRoutes = (t, routes, options) =>
  serve(t, PRELUDE + routed(routes), { flags: FLAGS, deadlineMs: 90_000, ...options });

export const textOf = async (server, route, init) => (await server.get(route, init)).text();
