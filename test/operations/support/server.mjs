import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startStanchion } from '../../support/child.mjs';
import { project, readEvents } from '../../support/project.mjs';

export const packages = path.join(import.meta.dirname, '../packages');
const app = fs.readFileSync(path.join(import.meta.dirname, 'app.cjs'), 'utf8');

/** Resolves to { status, headers, body }. `from` is the loopback address to send from. */
export function get(port, url, { from, ...options } = {}) {
  return new Promise((resolve, reject) => {
    const target = { host: '127.0.0.1', port, path: url, localAddress: from, agent: false, ...options };
    const request = http.request(target, (response) => {
      let body = '';
      response.setEncoding('utf8').on('data', (text) => (body += text));
      response
        .on('error', reject)
        .on('end', () => resolve({ status: response.statusCode, headers: response.headers, body }));
    });
    request.on('error', reject).end();
  });
}

/** Resolves to the first truthy result of `check`. */
export async function until(check, deadlineMs = 20_000) {
  for (const end = Date.now() + deadlineMs; Date.now() < end; await sleep(20)) {
    const result = await check();
    if (result) return result;
  }
  throw new Error(`never came true: ${check}`);
}

/**
 * A port that a child process can listen on a moment later. It lies below the range that Linux hands out by itself,
 * where another test's connection could take it in between.
 */
export async function freePort() {
  for (;;) {
    const server = net.createServer().listen(randomInt(11_000, 32_000), '127.0.0.1');
    try {
      await once(server, 'listening');
    } catch (error) {
      if (error.code === 'EADDRINUSE') continue;
      throw error;
    }
    const { port } = server.address();
    await once(server.close(), 'close');
    return port;
  }
}

/** Runs support/app.cjs, or `files[entry]`, under `config` with a 100 ms budget, until the test `t` ends. */
export async function serve(t, config, { files, flags = [], env, entry = 'app.cjs', deadlineMs = 40_000 } = {}) {
  const settings = { log: 'events.jsonl', ...config, timeouts: { callback: '100ms', ...config.timeouts } };
  const folder = project({ 'app.cjs': app, 'stanchion.json': settings, ...files }, { packages });
  const server = startStanchion(['run', ...flags, entry], { cwd: folder, env, deadlineMs });
  t.after(() => server.stop());
  const port = Number((await server.waitFor(/port (\d+)/))[1]);
  const log = path.join(folder, 'events.jsonl');
  return {
    ...server,
    port,
    folder,
    log,
    get: (url, options) => get(port, url, options),
    status: async (url, options) => (await get(port, url, options)).status,
    events: (type) => readEvents(log).filter((event) => event.type === type),
  };
}
