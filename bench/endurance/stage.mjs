// The server with everything on, and what it talks to. All of it is on loopback or in a throwaway folder.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { startRedis } from '../../test/operations/support/redis.mjs';
import { freePort, packages } from '../../test/operations/support/server.mjs';
import { cli } from '../../test/support/child.mjs';
import { learnPermissions } from '../support/learn.mjs';
import { site } from '../support/site.mjs';
import { startServer } from '../support/subjects.mjs';
import { clientOf } from './client.mjs';
import { FIFOS } from './faults.mjs';
import { HONEST, NOTE, PAGE } from './honest.mjs';

const source = (name) => fs.readFileSync(path.join(import.meta.dirname, name));
const policies = { 'serve-static': { pathTraversalFilter: true, securityHeaders: true }, notes: { membrane: true } };

async function startMock(scope) {
  const mock = http.createServer({ keepAliveTimeout: 60_000 }, (request, response) => response.end(request.url));
  await once(mock.listen(0, '127.0.0.1'), 'listening');
  scope.after(() => mock.close().closeAllConnections());
  return `http://127.0.0.1:${mock.address().port}`;
}

function writeProject() {
  const cwd = site(packages, {
    'server.cjs': source('server.cjs'),
    'node_modules/notes/index.js': source('notes.cjs'),
    'public/page.html': PAGE,
    'notes/today': NOTE,
    'private/dummy.txt': 'A dummy secret.',
    'uploads/.keep': '',
    'logs/.keep': '',
  });
  execFileSync('mkfifo', FIFOS, { cwd: path.join(cwd, 'notes') });
  return cwd;
}

async function visitEverything({ port }, upstream) {
  const client = clientOf(port, '127.0.0.1');
  const chat = await client.connect();
  for (const [id, visit] of Object.values(HONEST).entries()) await visit({ client, id, chat, upstream });
}

export async function openStage(scope, deadlineMs) {
  const cwd = writeProject();
  const [upstream, unlisted] = [await startMock(scope), await startMock(scope)];
  const redis = await startRedis(scope, { deadlineMs });
  const learning = { cwd, settings: { policies } };
  const metricsPort = await freePort();
  const settings = {
    log: 'logs/events.jsonl',
    timeouts: { callback: '100ms', task: '500ms', slowFileBan: '10s', trackRequests: true },
    permissions: await learnPermissions(startServer, ['server.cjs'], learning, (it) => visitEverything(it, upstream)),
    policies,
    offenders: { strikes: 2, window: '1m', ban: '1m', store: redis.url },
    telemetry: { prometheus: `127.0.0.1:${metricsPort}` },
  };
  fs.writeFileSync(path.join(cwd, 'stanchion.json'), JSON.stringify(settings));
  const server = await startServer(['--expose-gc', cli, 'run', 'server.cjs'], { cwd, deadlineMs });
  scope.after(() => server.stop());
  return { server, redis, upstream, unlisted, metrics: clientOf(metricsPort, '127.0.0.1') };
}
