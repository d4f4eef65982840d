// json-server keeps its data in one file in the project's root, which it replaces by renaming a draft.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { until } from '../../../test/operations/support/server.mjs';
import { clientFor } from '../client.mjs';

export const jsonServer = {
  title: 'json-server',
  files: () => ({ 'db.json': { posts: [] }, 'public/index.html': '<h1>Posts</h1>', 'public/about.html': 'About' }),
  command: ({ port }) => [
    'node_modules/json-server/lib/cli/bin.js',
    'db.json',
    '--host',
    '127.0.0.1',
    '--port',
    `${port}`,
  ],
  readyAt: '/posts',
  async write({ port, cwd }, mark) {
    const send = clientFor(port);
    const { id } = await send('POST', '/posts', { title: 'draft' });
    await send('PATCH', `/posts/${id}`, { title: mark });
    await send('DELETE', `/posts/${(await send('POST', '/posts', { title: 'gone' })).id}`);
    assert.equal(`${await send('GET', '/about.html')}`, 'About');
    await send('GET', '/');
    const saved = () => fs.readFileSync(path.join(cwd, 'db.json'), 'utf8');
    await until(() => saved().includes(mark) && !saved().includes('gone'));
  },
  async read({ port }, mark) {
    assert.equal((await clientFor(port)('GET', `/posts?title=${mark}`)).length, 1);
  },
};
