import { once } from 'node:events';
import http from 'node:http';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';

/** Stands in for a tracker's service on loopback. `received` holds each line of JSON that was posted to it. */
export async function startCollector(t) {
  const received = [];
  const server = http.createServer(async (request, response) => {
    const bytes = await buffer(request).catch(() => Buffer.alloc(0));
    const body = String(request.headers['content-encoding'] === 'gzip' ? gunzipSync(bytes) : bytes);
    received.push(...body.split('\n').filter(Boolean).map(JSON.parse));
    response.end('{}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return { address: `127.0.0.1:${server.address().port}`, received };
}
