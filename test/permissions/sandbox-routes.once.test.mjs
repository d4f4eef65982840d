// Each way out of the process, tried by a permitted program against sockets, files and a process of this test's own.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { cli, stanchion, start } from '../support/child.mjs';
import { needs, notApplicable } from '../support/needs.mjs';
import { project } from '../support/project.mjs';
import { compile, needsLandlock, version } from './sandbox-support.mjs';
import { RUN, denialsIn, internal, policy } from './support.mjs';

const TRUNCATIONS = ['truncate', 'truncateUnopened', 'truncateReadable', 'truncateHow'];
const OWN = ['ownWrite', 'ownPair', 'ownChild'];
const GRANTED = ['grantedTcp', 'grantedUdp', 'grantedUnix'];
/** The first version that closes each route for a program that has grants for another port and another socket. */
const CLOSED_FROM = { tcp: 4, signal: 6, abstract: 6, unix: 9, pair: 9, udp: 10 };

const openIn = (outcomes) => Object.keys(outcomes).filter((name) => outcomes[name] === 'ok');
const assertOpen = (outcomes, names) => assert.deepEqual(openIn(outcomes).sort(), names.toSorted());

test('routes out of the sandbox', { ...needsLandlock, concurrency: 2 }, async (t) => {
  const program = compile('sandbox-routes.c');
  const folder = project({ 'granted/keep': '', outside: 'whole', readable: 'whole' });
  const holder = start(program, ['hold', folder]);
  t.after(() => holder.stop());
  const [, port, grantedPort] = await holder.waitFor(/(\d+) (\d+)\n/);
  const args = ['try', folder, `${holder.child.pid}`, port, grantedPort];
  const net = [`127.0.0.1:${grantedPort}`, `unix:${folder}/granted/stream`];

  async function attempt(grants, flags, abi = '') {
    const app = { read: [`${folder}/readable`], write: ['./out'], run: [program], ...grants };
    const cwd = project({
      'stanchion.json': policy({}, { app }),
      'out/keep': '',
      'app.js': `require('child_process').execFileSync(process.argv[2], process.argv.slice(3), { stdio: 'inherit' })`,
    });
    const env = { STANCHION_SANDBOX_ABI: `${abi}` };
    const { code, stdout, stderr } = await stanchion([...RUN, ...flags, 'app.js', program, ...args], { cwd, env });
    assert.equal(code, 0, stderr);
    const lines = stdout.trim().split('\n');
    return { outcomes: Object.fromEntries(lines.map((line) => line.split(' '))), stderr, cwd };
  }
  const versions = (...wanted) => [...new Set([...wanted, version])];
  const kernelHas = (abi) => notApplicable(abi > version, `this kernel's Landlock is version ${version}.`);

  await Promise.all([
    ...versions(1, 2, 6).map((abi) =>
      t.test(`with no net grant, version ${abi} closes every socket`, kernelHas(abi), async () => {
        const { outcomes } = await attempt({}, ['--sandbox'], abi);
        assertOpen(outcomes, abi < 6 ? [...OWN, 'signal'] : OWN);
      }),
    ),
    ...versions(3, 4, 6, 9).map((abi) =>
      t.test(`with net grants, version ${abi} closes what it can, and warns of the rest`, kernelHas(abi), async () => {
        const { outcomes, stderr } = await attempt({ net }, ['--sandbox'], abi);
        const beyond = Object.keys(CLOSED_FROM).filter((route) => abi < CLOSED_FROM[route]);
        assertOpen(outcomes, [...OWN, ...GRANTED, ...beyond]);
        const named = { tcp: /TCP/, signal: /signals/, abstract: /abstract/, unix: /other Unix/, udp: /UDP/ };
        for (const [route, words] of Object.entries(named)) assert.equal(words.test(stderr), beyond.includes(route));
      }),
    ),
    t.test('"net": true and kill open the network and signals, and nothing else', async () => {
      const { outcomes } = await attempt({ net: true, run: [program, 'kill'] }, ['--sandbox']);
      assertOpen(outcomes, [...OWN, ...GRANTED, ...Object.keys(CLOSED_FROM), 'mptcp', 'fastOpen']);
    }),
  ]);
  const contents = () => ['outside', 'readable'].map((name) => fs.readFileSync(path.join(folder, name), 'utf8'));
  assert.deepEqual(contents(), ['whole', 'whole']);

  await t.test('without the sandbox every route is open', async () => {
    const { outcomes } = await attempt({}, []);
    assert.ok(TRUNCATIONS.every((name) => name in outcomes));
    assertOpen(outcomes, Object.keys(outcomes));
    assert.deepEqual(contents(), ['', '']);
  });

  await t.test('audit mode refuses nothing, and names what the sandbox would', async () => {
    const { outcomes, cwd } = await attempt({ net }, ['--sandbox', '--mode', 'audit']);
    assertOpen(outcomes, Object.keys(outcomes));
    const reported = denialsIn(cwd).map(({ permission, resource }) => `${permission} ${resource}`);
    const sockets = [`127.0.0.1:${port}`, `${folder}/stream`, `${folder}/datagram`, `@${folder}/abstract`];
    const files = [`read ${folder}/outside`, `write ${folder}/outside`, `write ${folder}/readable`];
    assert.deepEqual(reported.sort(), [...sockets.map((one) => `net ${one}`), ...files, 'run kill'].sort());
  });
});

const OWN_NETWORK = ['--map-root-user', '--net', '--mount'];

describe('the sandbox', { ...needsLandlock, concurrency: 2 }, () => {
  test('lets names be looked up with a net grant, and not without', needs('namespaces', 'ip'), async () => {
    const cwd = project({
      'resolv.conf': 'nameserver 127.0.0.1\noptions attempts:1 timeout:1\n',
      'host.json': policy({ holder: { net: ['db.test:5432'] } }),
      'listen.json': policy({ holder: { net: ['listen:0.0.0.0'] } }),
      'none.json': policy({}),
      'app.js': `const dns = require('dns').promises, resolver = new dns.Resolver({ tries: 1, timeout: 1000 });
        const asked = [dns.lookup('db.test', 4).then(({ address }) => address), resolver.resolve4('db.test')];
        Promise.allSettled(asked).then((answers) => console.log(answers.map(({ value }) => value ?? 'refused').join()));`,
      // This answers every question with 192.0.2.7.
      'resolver.js': `const socket = require('dgram').createSocket('udp4', (query, { port, address }) => {
          const head = Buffer.from('8180 0001 0001 0000 0000'.replaceAll(' ', ''), 'hex');
          const answer = Buffer.from('c00c 0001 0001 00000000 0004 c0000207'.replaceAll(' ', ''), 'hex');
          socket.send([query.subarray(0, 2), head, query.subarray(12, query.indexOf(0, 12) + 5), answer], port, address);
        }).bind(53, '127.0.0.1', async () => {
          const execFile = require('util').promisify(require('child_process').execFile);
          const run = async ([config, abi, ...flags]) => {
            const args = [process.argv[2], 'run', '--config', config, ...flags, 'app.js'];
            return (await execFile(process.execPath, args, { env: { STANCHION_SANDBOX_ABI: abi } })).stdout.trim();
          };
          console.log(JSON.stringify(await Promise.all(JSON.parse(process.argv[3]).map(run))));
          socket.close();
        });`,
    });
    const [found, refused] = ['192.0.2.7,192.0.2.7', 'refused,refused'];
    const cases = [
      [['none.json', ''], found],
      [['host.json', '', '--sandbox'], found],
      [['host.json', '1', '--sandbox'], found],
      [['none.json', '1', '--sandbox'], refused],
      [['listen.json', '', '--sandbox'], version >= 10 ? refused : found],
    ];
    const script = 'ip link set lo up && mount --bind resolv.conf /etc/resolv.conf && exec "$@"';
    const resolver = [process.execPath, 'resolver.js', cli, JSON.stringify(cases.map(([run]) => run))];
    const { stdout, stderr } = await start('unshare', [...OWN_NETWORK, 'sh', '-c', script, 'sh', ...resolver], { cwd })
      .done;
    assert.equal(stdout.trim(), JSON.stringify(cases.map(([, answer]) => answer)), stderr);
  });

  test('is described by doctor as an older kernel holds it', async () => {
    const folder = project({ secret: '', 'public/page': '' });
    const env = { STANCHION_SANDBOX_ABI: '2' };
    const run = async (cwd, ...args) => (await stanchion(['run', ...args], { cwd, env })).stdout;
    // It reads the version before its first await, so no other test sees the variable.
    Object.assign(process.env, env);
    const testing = internal('permissions/sandbox/self-test.js').testSandbox(folder, run);
    delete process.env.STANCHION_SANDBOX_ABI;
    const lines = (await testing).map(({ status, name }) => `${status} ${name.replace(/^--sandbox: |,.*/g, '')}`);
    assert.deepEqual(lines, [
      'covered --sandbox',
      'covered truncation',
      'covered every socket',
      'covered MPTCP and other protocols',
      'covered io_uring',
      'covered renames between folders',
      'uncovered TCP ports',
      'uncovered control of devices that may only be read',
      'uncovered signals',
      'uncovered abstract sockets',
      'uncovered other Unix sockets',
      'uncovered UDP ports',
    ]);
  });
});
