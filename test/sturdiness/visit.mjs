// Starts fixtures/server.cjs, has it damage itself, and collects its answers.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { start } from '../support/child.mjs';
import { packageRoot, project, readEvents } from '../support/project.mjs';

/** The right answers to work that needs no new descriptor, to work that does, and to stalls. */
export const WORK = {
  '/header': '200 ok',
  '/hash': '200 e522cfd6cfe6ea34',
  '/hashes': '200 e78e6613e78e6613e78e6613e78e6613e78e6613e78e6613',
  '/random': '200 8',
  '/gzip': `200 ${'z'.repeat(40)}.`,
  '/lookup': '200 127.0.0.1',
  '/json': '200 user 59999',
};
export const FILES = { '/stream': '200 page', '/promise': '200 page', '/sync': '200 page' };
export const STALLS = { '/loop': '503', '/regexp': '503', '/await': '503', '/fifo': '503' };

/** The repeats of `/loop` make a hot spot, and are cut short there. */
const FAULTS = { '/crash': '500', '/bomb': '503', '/loop-again': '503', '/loop-once-more': '503' };

const fixture = (name) => fs.readFileSync(path.join(import.meta.dirname, 'fixtures', name));
const TIMEOUTS = { callback: '300ms', task: '300ms', slowFileBan: 'off' };

export const DEFAULTS = { timeouts: TIMEOUTS, memory: { limit: '1GB' } };
export const everything = (strikes) => ({
  timeouts: TIMEOUTS,
  log: 'events.jsonl',
  offenders: { strikes },
  permissions: { packages: {} },
});

function ask(port, agent, url, deadlineMs) {
  return new Promise((resolve) => {
    const request = http.get({ host: '127.0.0.1', port, path: url, agent, timeout: deadlineMs }, (response) => {
      let body = '';
      response.on('data', (text) => (body += text)).on('error', (error) => resolve(error.code));
      response.on('end', () => resolve(response.statusCode === 200 ? `200 ${body}` : `${response.statusCode}`));
    });
    request.on('error', (error) => resolve(error.code)).on('timeout', () => request.destroy());
  });
}

/** With no `config`, the server runs on plain Node. It stops asking at the first answer that is not `expected`. */
export async function visit(damage, expected, { config, root = packageRoot, deadlineMs = 15_000 } = {}) {
  const cwd = project({
    'server.cjs': fixture('server.cjs'),
    'damage.cjs': fixture('damage.cjs'),
    'damage.json': damage,
    'stanchion.json': config ?? {},
    'page.txt': 'page',
    'node_modules/reader/package.json': { name: 'reader' },
    'node_modules/reader/index.js': `const fs = require('fs'); module.exports = () => fs.readFileSync('page.txt');`,
  });
  const fifo = path.join(cwd, 'fifo');
  execFileSync('mkfifo', [fifo]);
  const command = [
    process.execPath,
    ...(config ? ['--require', path.join(root, 'dist/register.js')] : []),
    'server.cjs',
  ];
  const server = start('sh', ['-c', 'ulimit -n 100; exec "$@"', 'sh', ...command], {
    cwd,
    env: { STALLED_FIFO: fifo, PACKAGE_COPY: root === packageRoot ? '' : root },
  });
  const [port] = await server.waitFor(/^\d+/);

  // A failed request may lose its connection, and a server with no descriptors can accept no other.
  const urls = Object.keys(expected);
  const agents = urls.map(() => new http.Agent({ keepAlive: true }));
  await Promise.all(agents.map((agent) => ask(port, agent, '/ok', deadlineMs)));
  const answers = {};
  if ((await ask(port, agents[0], '/damage', deadlineMs)) === '200 done') {
    for (const [index, url] of urls.entries()) {
      answers[url] = await ask(port, agents[index], url, deadlineMs);
      if (answers[url] !== expected[url]) break;
    }
  }
  const { stderr } = await server.stop();
  for (const agent of agents) agent.destroy();
  return { answers, stderr, events: readEvents(path.join(cwd, 'events.jsonl')) };
}

/** After `damage`, the server must still do `work` and stop `stalls`, with default settings and with everything on. */
export async function assertProtected(damage, work, stalls = STALLS, install = () => packageRoot) {
  const served = { ...work, ...stalls, ...FAULTS, '/ok': '200 ok' };
  const plainly = await visit(damage, served, { config: DEFAULTS, root: install() });
  assert.deepEqual(plainly.answers, served, plainly.stderr);
  assert.match(plainly.stderr, /^stanchion: timeout: callback ran over .*server\.cjs:\d+/m);

  const strikes = Object.keys(stalls).length;
  const policed = { ...work, '/secret': '500', ...stalls, '/ok': '429' };
  const { answers, stderr, events } = await visit(damage, policed, { config: everything(strikes), root: install() });
  assert.deepEqual(answers, policed, stderr);
  const logged = (wanted) => events.filter(({ type, repeat }) => type === wanted && !repeat);
  assert.deepEqual(
    [
      logged('denial').map((event) => event.package),
      logged('timeout').map(({ request }) => request.path),
      logged('ban').length,
    ],
    [['reader'], Object.keys(stalls), 1],
  );
}
