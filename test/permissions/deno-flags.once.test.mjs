// Runs one program under the same flags on the real Deno and on Stanchion. They may differ only as the docs say.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { after, test } from 'node:test';
import tls from 'node:tls';
import { installPackages } from '../../scripts/build/packages.mjs';
import { start, stanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { fixture, printed } from './support.mjs';

const packages = path.join(import.meta.dirname, '../crypto/packages');
installPackages(packages);
const binaries = path.join(packages, 'node_modules/@deno');
const deno = path.join(binaries, fs.readdirSync(binaries)[0], 'deno');

async function listen(host, at = 0) {
  const server = net.createServer((socket) => socket.destroy()).listen(at, host);
  await once(server, 'listening');
  after(() => server.close());
  return server.address().port;
}
const port = await listen('127.0.0.1');
const otherPort = await listen('127.0.0.1', await listen('127.0.0.2'));

const cwd = project({
  'app.cjs': fixture('deno-attempts.cjs'),
  'data/file': '',
  'data/public/file': '',
  'data/public/key': '',
  'bin/other': '',
  'bin/tool': '#!/bin/sh\n',
});
fs.chmodSync(path.join(cwd, 'bin/tool'), 0o755);
fs.symlinkSync('../file', path.join(cwd, 'data/public/link'));
const env = { APP_NAME: 'x', APP_KEY_ONE: 'x', OTHER: 'x', NO_COLOR: '1', NODE_ENV: 'test' };
Object.assign(env, { DENO_DIR: project(), DENO_NO_UPDATE_CHECK: '1' });

/** Flags, then the attempts that only Deno allows, then those that only Stanchion does. */
const TABLE = [
  ['--no-prompt'],
  ['-A'],
  ['-RWNES --allow-run'],
  ['-RE -S=statfs,getegid,systemMemoryInfo,userInfo -N=127.0.0.0/8 --deny-net=127.0.0.2 -I'],
  ['-R -E --ignore-env=OTHER -S=osRelease,loadavg,networkInterfaces,homedir,getPriority -N=localhost', '', 'listen'],
  [
    `-WR=data/public -E=APP_*,NODE_V8_COVERAGE -S=username,uid,gid -N=:${otherPort} --allow-run=true,./bin/other`,
    'readLink',
    'stat',
  ],
  [
    '-A --deny-read=data/public --deny-write --deny-env=APP_KEY_* --deny-sys=username,statfs --deny-run=true',
    '',
    'readLink',
  ],
  [
    '--deny-read=data,data/public/key -R=data/public --deny-write -W=data/public --deny-env=APP_* -E=APP_KEY_*,NODE_V8_COVERAGE' +
      ` --deny-sys -S=hostname --deny-run --allow-run=./bin/tool --deny-net=localhost -N=localhost:${port}`,
    'readLink',
  ],
  [
    '-R=data --deny-read=data --deny-env -E=APP_NAME -S=cpus,osUptime --deny-sys=cpus --deny-net -N=localhost,127.0.0.1',
  ],
  [`-A --deny-sys=gid --deny-net=:${otherPort} --deny-hrtime`, 'connectOtherHost egid'],
  [
    '-R=/proc/self/status -E --allow-run=true --deny-run=true --allow-hrtime -N=127.0.0.2 --deny-net=127.0.0.0/8',
    'runTrue',
    'readKernel',
  ],
  ['-R -R=data/public --deny-write --deny-write=bin -W', 'writeTop writeInner', 'readTop list stat'],
];

const words = (text = '') => text.split(' ').filter(Boolean);

for (const [flags, onlyDeno, onlyStanchion] of TABLE) {
  test(flags.replaceAll(/:\d+/g, ':PORT'), async () => {
    const program = [...words(flags), 'app.cjs', `${port}`, `${otherPort}`];
    const runs = await Promise.all([
      start(deno, ['run', ...program], { cwd, env, input: '' }).done,
      stanchion(['run', '--timeout=off', '--task-timeout=off', ...program], { cwd, env }),
    ]);
    const [theirs, ours] = runs.map(printed);
    // Under any flags Deno shows a few variables of its own and a fine clock, and Stanchion shows NODE_ENV.
    const isUsual = (name) => ['envColour', 'envMode', 'clock'].includes(name);
    const isCompared = (name) => !isUsual(name) && (name !== 'certificates' || 'getCACertificates' in tls);
    const only = (these, those) => these.filter((name) => !those.includes(name) && isCompared(name));
    assert.deepEqual([only(theirs, ours), only(ours, theirs)], [words(onlyDeno), words(onlyStanchion)]);
    assert.equal(ours.includes('clock'), /-A|--allow-hrtime/.test(flags) && !flags.includes('--deny-hrtime'));
    assert.equal(ours.includes('envMode'), !words(flags).includes('--deny-env'));
  });
}
