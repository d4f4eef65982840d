// The service of server.cjs, and clients that reach it from many loopback addresses.
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { cli } from '../../test/support/child.mjs';
import { packages } from '../../test/timeouts/support.mjs';
import { site } from '../support/site.mjs';
import { startServer } from '../support/subjects.mjs';

const own = (name) => fs.readFileSync(path.join(import.meta.dirname, name));

export function startService(config = {}, options = {}) {
  const files = {
    'server.cjs': own('server.cjs'),
    'node_modules/flawed/index.js': own('flawed.cjs'),
    'stanchion.json': config,
  };
  return startServer([cli, 'run', 'server.cjs'], { cwd: site(packages, files), deadlineMs: 3_600_000, ...options });
}

/** A different loopback address for each number. None is 127.0.0.1, which the honest clients have. */
export const addressOf = (count) => `127.${1 + ((count >> 16) % 200)}.${(count >> 8) & 255}.${count & 255}`;

/** Resolves to the status and the body, or to the code of an error. With no agent it opens a connection of its own. */
export function ask({ port }, url, options) {
  return new Promise((resolve) => {
    const fail = ({ code }) => resolve({ status: code });
    http
      .get({ host: '127.0.0.1', port, path: url, agent: false, ...options }, (response) =>
        response.toArray().then((chunks) => resolve({ status: response.statusCode, body: chunks.join('') }), fail),
      )
      .on('error', fail);
  });
}
