// One small app, and a pm2 of its own to run it under. The test and bench/deploying share them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { freePort, get, until } from '../operations/support/server.mjs';
import { node } from '../support/child.mjs';
import { packageRoot, project } from '../support/project.mjs';

export const preload = path.join(packageRoot, 'dist/register.js');

const routes = `
  const routes = {
    '/pid': () => process.pid,
    '/note': () => notes.read('data/note.txt'),
    '/secret': () => notes.read('secret.txt'),
    '/variable': () => notes.variable(),
    '/detours': () => notes.detours(),
    '/native': () => notes.native(),
    '/stall': () => { for (;;); },
    '/crash': () => new Promise(() => setTimeout(() => null.field)),
    '/log': () => console.log('a line of the app'),
    '/quit': () => { try { notes.read('last-words.txt'); } finally { process.exit(0); } },
  };
  const server = http.createServer(async (request, response) => {
    try {
      response.end(String(await routes[request.url]()));
    } catch (error) {
      response.writeHead(error.name === 'TimeoutError' ? 503 : 500).end(error.code);
    }
  });
  server.listen(Number(process.env.PORT) + Number(process.env.OWN_PORTS ? process.env.NODE_APP_INSTANCE : 0), '127.0.0.1', () => process.send?.('ready'));
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => { console.log('closing'); server.close(() => process.exit(0)); });`;

/** `detours` tries to borrow pm2's rights, and gives the ways that worked. */
const notes = `
  const fs = require('node:fs');
  exports.read = (file) => fs.readFileSync(file, 'utf8');
  exports.variable = () => process.env.TOKEN;
  exports.native = () => require('node:child_process').spawnSync('/bin/cat', ['secret.txt']).stdout;
  exports.detours = async () => {
    const loaded = (name) => require.cache[Object.keys(require.cache).find((file) => file.endsWith(name))]?.exports;
    const utility = loaded('/lib/Utility.js');
    const opens = (call) => new Promise((resolve) => call((error) => resolve(!error)));
    const ways = {
      call: () => utility && opens((done) => utility.startLogging({ out: 'stolen.txt' }, done)),
      timer: () => utility && opens((done) => setImmediate(utility.startLogging, { out: 'stolen.txt' }, done)),
      monitor: () => globalThis[Symbol.for('@pm2/io')]?.initialized,
      inspector: () => loaded('/serviceManager.js')?.ServiceManager.get('inspector')?.session,
    };
    const open = [];
    for (const [name, way] of Object.entries(ways)) if (await Promise.resolve().then(way).catch(() => false)) open.push(name);
    return open;
  };`;

export const policy = { packages: { notes: { read: ['./data'] } } };

export const appFiles = {
  'package.json': {},
  'app.cjs': `const http = require('node:http'); const notes = require('notes'); ${routes}`,
  'app.mjs': `import http from 'node:http'; import notes from 'notes'; ${routes}`,
  'node_modules/notes/package.json': { name: 'notes' },
  'node_modules/notes/index.js': notes,
  'data/note.txt': 'a note',
  'secret.txt': 'a secret',
};

const isFree = (port) =>
  new Promise((resolve) => {
    const server = net.createServer().on('error', () => resolve(false));
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
  });

/** A free port whose successor is free too. */
export async function freePair() {
  for (;;) {
    const port = await freePort();
    if (port < 65_535 && (await isFree(port + 1))) return port;
  }
}

export const bodyOf = async (port, url) => (await get(port, url)).body;
export const untilServing = (port) => until(() => get(port, '/pid').catch(() => false));
export const textOf = (file) => (fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '');

/** The variables of a pm2 that has a home of its own, no link to pm2.io and no check for updates. */
export const privatePm2 = () => ({
  PM2_HOME: project({ touch: '' }),
  PM2_DISCRETE_MODE: 'true',
  PM2_DISABLE_VERSION_CHECK: 'true',
  PM2_NO_INTERACTION: 'true',
});

/** Runs `work` with a daemon of the pm2 in `packages`, which was started far from any app, and then stops it. */
export async function withDaemon(packages, work, daemonEnv = {}) {
  const env = privatePm2();
  const command = path.join(packages, 'node_modules/pm2/bin/pm2');
  const pm2 = async (args, options) => {
    const result = await node([command, ...args], { cwd: env.PM2_HOME, ...options, env: { ...env, ...options?.env } });
    assert.equal(result.code, 0, result.stdout + result.stderr);
    return result.stdout;
  };
  /** Starts the apps in the project `folder`. Each logs to NAME.err and NAME.out there. */
  const start = (folder, apps) => {
    const logs = ({ name }) => ({ error_file: `${name}.err`, out_file: `${name}.out`, merge_logs: true });
    const file = path.join(folder, 'ecosystem.json');
    fs.writeFileSync(file, JSON.stringify({ apps: apps.map((app) => ({ cwd: folder, ...logs(app), ...app })) }));
    return pm2(['start', file], { cwd: folder });
  };
  try {
    await pm2(['ping'], { env: daemonEnv });
    await work({ pm2, start, daemonLog: () => textOf(path.join(env.PM2_HOME, 'pm2.log')) });
  } finally {
    await pm2(['kill']);
  }
}

/** Checks that the app on `port` is held to `policy` and its budget, and says so in `errorLog`. */
export async function assertEnforced(port, errorLog) {
  await untilServing(port).catch((error) => assert.fail(`${error.message}\n${textOf(errorLog)}`));
  assert.equal(await bodyOf(port, '/note'), 'a note');
  assert.equal(await bodyOf(port, '/secret'), 'EACCES');
  assert.equal((await get(port, '/stall')).status, 503);
  assert.equal((await get(port, '/crash')).status, 500);
  assert.equal(await bodyOf(port, '/note'), 'a note');
  await until(() => textOf(errorLog).includes('stanchion: crash'));
  const lines = textOf(errorLog).match(/stanchion: (denial: \S+|timeout)/g);
  assert.deepEqual(lines, ['stanchion: denial: notes', 'stanchion: timeout'], textOf(errorLog));
}
