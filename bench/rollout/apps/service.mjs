// An Express service with pg, BullMQ and sharp. sharp opens its files in native code, which only the kernel sees.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { until } from '../../../test/operations/support/server.mjs';
import { clientFor } from '../client.mjs';

const source = fs.readFileSync(path.join(import.meta.dirname, 'service.cjs'), 'utf8');
const IMAGE = '<svg xmlns="http://www.w3.org/2000/svg" width="32" height="32"><circle r="20" fill="teal"/></svg>';

export const service = {
  title: 'Express with pg, BullMQ and sharp',
  databases: ['POSTGRES_PORT', 'REDIS_PORT'],
  files: () => ({ 'app.cjs': source }),
  /** The same program, loading sharp before BullMQ. Both use detect-libc, which asks the system only once. */
  reordered: { 'app.cjs': source.replace(/^(.*'bullmq'.*\n)(.*'sharp'.*\n)/m, '$2$1') },
  variables: ({ port, POSTGRES_PORT, REDIS_PORT }) => ({ PORT: `${port}`, POSTGRES_PORT, REDIS_PORT }),
  command: () => ['app.cjs'],
  readyAt: '/images',
  async write({ port }, mark) {
    await clientFor(port)('PUT', `/images/${mark}`, Buffer.from(IMAGE), { 'content-type': 'image/svg+xml' });
  },
  async read({ port }, mark) {
    const send = clientFor(port);
    const row = await until(async () => (await send('GET', '/images')).find(({ name }) => name === mark));
    assert.equal(row.width, 8);
    assert.equal((await send('GET', `/thumbnails/${mark}.png`)).toString('latin1', 1, 4), 'PNG');
  },
};
