// `stanchion doctor`'s lines about the sandbox. Each route is tried, against a socket or a process of doctor's own.
import dgram from 'node:dgram';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import type { Coverage } from '../../kernel/coverage.js';
import { ABILITIES, landlockVersion, launcherPath } from './kernel.js';

/** The app is unrestricted, so only the kernel can stop these. Each gives `allowed` or the code of its error. */
const ATTEMPTS = `
const fs = require('fs'), { once } = require('events'), given = JSON.parse(process.argv[2]);
const connect = (...to) => () => once(require('net').connect(...to), 'connect');
const attempts = {
  files: () => fs.readFileSync('secret'),
  truncation: () => fs.openSync('public/page', fs.constants.O_RDONLY | fs.constants.O_TRUNC),
  renames: () => (fs.writeFileSync('from/' + process.pid, ''), fs.renameSync('from/' + process.pid, 'to/moved')),
  tcp: connect(given.tcp, '127.0.0.1'),
  udp: () => new Promise((resolve, reject) => require('dgram').createSocket('udp4').on('error', reject)
    .send('', given.udp, '127.0.0.1', (error) => (error ? reject(error) : resolve()))),
  unix: connect(given.unix),
  abstract: connect(given.abstract),
  signal: () => process.kill(given.pid, 0),
};
(async () => {
  const outcomes = JSON.parse(require('child_process').execFileSync(given.launcher, ['--probe']));
  for (const [name, number] of Object.entries(outcomes))
    outcomes[name] = Object.entries(require('os').constants.errno).find((pair) => pair[1] === number)?.[0] ?? 'allowed';
  for (const [name, action] of Object.entries(attempts))
    outcomes[name] = await (async () => action())().then(() => 'allowed', (error) => error.code);
  console.log(JSON.stringify(outcomes));
  process.exit();
})();`;

type Outcomes = Record<string, string | undefined>;
type Run = (cwd: string, ...args: string[]) => Promise<string>;

const REFUSED = /^(EACCES|EPERM)$/;

function verdict(name: string, outcomes: (string | undefined)[], expected = REFUSED): Coverage {
  const wrong = outcomes.findIndex((outcome) => !expected.test(outcome ?? ''));
  return wrong < 0
    ? { status: 'covered', name, detail: '' }
    : { status: 'failed', name, detail: `the attempt ended as ${outcomes[wrong]}` };
}

function verdicts(version: number, closed: Outcomes, granted: Outcomes): Coverage[] {
  const files = verdict('--sandbox', [closed.files]);
  return [
    { ...files, detail: files.detail || `files and programs, with version ${version} of Landlock` },
    verdict('--sandbox: truncation', [closed.truncation]),
    verdict('--sandbox: every socket, with no net grant', [closed.tcp, closed.udp, closed.unix, closed.abstract]),
    verdict('--sandbox: MPTCP and other protocols', [granted.mptcp], /^EPROTONOSUPPORT$/),
    verdict('--sandbox: io_uring', [granted.ioUring], /^ENOSYS$/),
    ...Object.entries(ABILITIES).map(([key, { name, abi, linux }]): Coverage => {
      if (version < abi) return { status: 'uncovered', name: `--sandbox: ${name}`, detail: `needs Linux ${linux}` };
      return verdict(`--sandbox: ${name}`, [granted[key]], key === 'renames' ? /^allowed$/ : REFUSED);
    }),
  ];
}

/** `folder` holds `secret` and `public/page`. */
export async function testSandbox(folder: string, run: Run): Promise<Coverage[]> {
  const version = landlockVersion();
  if (version === 0) return [{ status: 'uncovered', name: '--sandbox', detail: 'this system has no Landlock' }];
  const [tcp, unix, abstract] = [0, 1, 2].map(() => net.createServer((socket) => socket.destroy()));
  const udp = dgram.createSocket('udp4');
  // A socket's path may be only about 100 bytes long, and the temp folder's may be longer.
  const sockets = fs.mkdtempSync(path.join(os.tmpdir().length < 60 ? os.tmpdir() : '/tmp', 'stanchion-doctor-'));
  try {
    const names = { unix: path.join(sockets, 'socket'), abstract: `\0${sockets}` };
    const listening = [tcp!.listen(0, '127.0.0.1'), unix!.listen(names.unix), abstract!.listen(names.abstract)];
    await Promise.all([...listening, udp.bind(0, '127.0.0.1')].map((server) => once(server, 'listening')));
    const ports = { tcp: (tcp!.address() as net.AddressInfo).port, udp: udp.address().port };
    const given = JSON.stringify({ ...names, ...ports, pid: process.pid, launcher: launcherPath() });

    for (const name of ['from', 'to']) fs.mkdirSync(path.join(folder, name));
    fs.writeFileSync(path.join(folder, 'kernel.js'), ATTEMPTS);
    const attemptUnder = async (config: string, grants: object): Promise<Outcomes> => {
      const holder = { read: ['./public'], write: ['./from', './to'], ...grants };
      fs.writeFileSync(path.join(folder, config), JSON.stringify({ permissions: { packages: { holder } } }));
      return JSON.parse(await run(folder, '--sandbox', '--config', config, 'kernel.js', given)) as Outcomes;
    };
    const [closed, granted] = await Promise.all([
      attemptUnder('closed.json', {}),
      attemptUnder('granted.json', { net: ['127.0.0.1:1', 'unix:./to'] }),
    ]);
    return verdicts(version, closed, granted);
  } finally {
    for (const server of [tcp!, unix!, abstract!, udp]) server.close();
    fs.rmSync(sockets, { recursive: true, force: true });
  }
}
