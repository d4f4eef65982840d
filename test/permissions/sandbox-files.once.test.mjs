// Files that come and go under the sandbox, and files that only an addon or another program opens.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { describe, test } from 'node:test';
import { stanchion, startStanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { needsLandlock } from './sandbox-support.mjs';
import { RUN, denialsIn, internal, learn, policy, printed, readPolicy } from './support.mjs';

const sandboxed = (cwd, options) => stanchion([...RUN, '--sandbox', 'app.js'], { cwd, ...options });
const read = (...parts) => fs.readFileSync(path.join(...parts), 'utf8');

/** Counts to 3 as stores do: under a lock, through a temporary file. */
const STORE = `const fs = require('fs');
  for (let round = 0; round < 3; round++) {
    fs.mkdirSync('data/db.json.lock');
    const count = fs.existsSync('data/db.json') ? Number(fs.readFileSync('data/db.json', 'utf8')) : 0;
    fs.writeFileSync('data/.db.json.tmp', String(count + 1));
    fs.renameSync('data/.db.json.tmp', 'data/db.json');
    fs.rmdirSync('data/db.json.lock');
  }
  const refusal = (action) => { try { action(); } catch (error) { return error.code; } };
  console.log(JSON.stringify([refusal(() => fs.readFileSync('.env')), refusal(() => fs.writeFileSync('new', ''))]));`;

describe('in the sandbox', { ...needsLandlock, concurrency: 2 }, () => {
  test('a file is replaced again and again, and nothing opens but its folder', async () => {
    const files = ['./data/db.json', './data/.db.json.tmp'];
    const cwd = project({
      'stanchion.json': policy({ holder: { read: files, write: [...files, './data/db.json.lock'] } }),
      'data/db.json': '0',
      '.env': '',
      'app.js': STORE,
    });
    const result = await sandboxed(cwd);
    assert.deepEqual([printed(result), read(cwd, 'data/db.json')], [['EACCES', 'EACCES'], '3']);
    assert.match(result.stderr, /allows reading and writing all of \S+\/data\. .*STANCHION_SANDBOX_PATH/);
  });

  test('each shape of grant opens what its writes need, and no more', () => {
    const top = fs.realpathSync(project({ 'home/.tool/state': '', 'home/.toolrc': '', 'temp/keep': '' }));
    const names = ['.env', 'db.json', 'left.tmp', 'app.log', 'app.log.1', 'my-app.log', 'data/one', 'db.lock/pid'];
    for (const name of names) fs.cpSync(`${top}/temp/keep`, `${top}/app/${name}`);
    const places = { root: `${top}/app`, home: `${top}/home`, temp: `${top}/temp` };
    const outcome = (reads, writes) => {
      const said = [];
      const remarks = { warn: (text) => /in place/.test(text) && said.push('in place'), refuse: () => said.push('no') };
      const rules = internal('permissions/sandbox/file-rules.js').fileRules(
        { read: reads, write: writes },
        places,
        remarks,
      );
      const folders = rules.filter(([, file]) => fs.statSync(file).isDirectory());
      return [...new Set(folders.map(([access, file]) => `${access} ${path.relative(top, file)}`)), ...said].sort();
    };
    const cases = [
      [[], ['./db.json'], ['in place']],
      [[], ['./absent.log'], ['write app']],
      [[], ['./data/new/deeper'], ['write app/data']],
      [['./db.json'], ['./db.json', './.db.json.tmp'], ['read app', 'write app']],
      [['./db.json'], ['./db.json', './left.tmp'], ['read app', 'write app']],
      [['./db.json'], ['./db.json*'], ['read app', 'write app']],
      [['./uploads'], ['./uploads'], ['read app', 'write app']],
      [[], ['./app.log', './app.log.1'], ['write app']],
      [[], ['./app.log', './my-app.log'], ['in place', 'in place']],
      [[], ['./db.lock'], ['write app', 'write app/db.lock']],
      [['./data/one'], ['./data'], ['read app/data', 'write app/data']],
      [['./.env', './.env.local'], ['./app.pid'], ['write app']],
      [['./db.json', './.env.local'], ['.'], ['write app']],
      [['./.env.local'], [], []],
      [[], ['$TMPDIR/tool'], ['write temp']],
      [[], ['~/.tool/state.tmp'], ['write home/.tool']],
      [[], ['~/.toolrc.lock'], ['no']],
      [[], ['~/.config/tool'], ['no']],
      [[], ['../beside'], ['no']],
    ];
    for (const [reads, writes, expected] of cases) assert.deepEqual(outcome(reads, writes), expected, `${writes}`);
  });

  test('a missing path that would open all of home stops the start', async () => {
    const cwd = project({
      'stanchion.json': policy({}, { app: { write: ['~/.toolrc'] } }),
      'app.js': 'console.log(1)',
    });
    const { code, stdout, stderr } = await sandboxed(cwd, { env: { HOME: project() } });
    assert.deepEqual([code, stdout], [2, '']);
    assert.match(stderr, /"~\/\.toolrc" does not exist.*create it first.*ERR_STANCHION_SANDBOX/);
  });

  test('a granted socket is reached after its server restarts, and one of its own is removed', async (t) => {
    const socket = path.join(project(), 'db.sock');
    const serve = async () => {
      const server = net.createServer((client) => client.end()).listen(socket);
      t.after(() => server.close());
      await once(server, 'listening');
      return server;
    };
    const first = await serve();
    const cwd = project({
      'stanchion.json': policy({}, { app: { net: [`unix:${socket}`, 'unix:./run/own.sock'] } }),
      'run/keep': '',
      'app.js': `const net = require('net'), own = net.createServer().listen('run/own.sock', () => console.log('ready'));
        process.stdin.resume().on('end', () => net.connect(${JSON.stringify(socket)}, () => own.close()).resume());`,
    });
    const app = startStanchion([...RUN, '--sandbox', 'app.js'], { cwd });
    await app.waitFor(/ready/);
    await once(first.close(), 'close');
    await serve();
    app.child.stdin.end();
    const { code, stderr } = await app.done;
    assert.deepEqual([code, stderr, fs.readdirSync(path.join(cwd, 'run'))], [0, '', ['keep']]);
  });

  test('what sharp and a child open is diagnosed, learned, and then allowed', async () => {
    const packages = path.join(import.meta.dirname, '../addons/packages');
    const files = {
      'package.json': { dependencies: { sharp: '*' } },
      'images/in.png':
        'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
      'thumbnails/keep': '',
      'notes/today': 'note',
      'private/key': 'key',
      'app.js': `const cat = (file) => require('child_process').spawnSync('cat', [file]).status;
        require('sharp')('images/in.png').resize(2).toFile('thumbnails/' + process.pid + '.png').then(({ width }) => width, () => 'failed')
          .then((width) => console.log(JSON.stringify([width, cat('notes/today'), cat('private/key')])));`,
    };
    files['images/in.png'] = Buffer.from(files['images/in.png'], 'base64');
    files['stanchion.json'] = policy({}, { app: { deny: { read: ['./private'] } } });
    const cwd = project(files, { packages });
    // With no --app nothing is watched, though the app's entry is filled in.
    await learn(cwd);
    assert.deepEqual(printed(await sandboxed(cwd)), ['failed', 1, 1]);

    const audit = await stanchion([...RUN, '--sandbox', '--mode', 'audit', 'app.js'], { cwd });
    assert.deepEqual(printed(audit), [2, 0, 0]);
    assert.match(
      audit.stderr,
      /in\.png, which an addon or Node needs in the sandbox.*"read": \["\.\/images\/in\.png"\]/,
    );
    assert.match(audit.stderr, /notes\/today, which \S+\/cat needs in the sandbox/);
    const reported = denialsIn(cwd).map(({ permission, resource }) => `${permission} ${path.relative(cwd, resource)}`);
    assert.deepEqual(
      reported.map((line) => line.replace(/\d+/, 'N')),
      ['read images/in.png', 'read thumbnails/N.png', 'write thumbnails/N.png', 'read notes/today', 'read private/key'],
    );

    await learn(cwd, ['--app', 'app.js']);
    const { app } = readPolicy(cwd);
    assert.deepEqual([app.read, app.write], [['./images', './notes', './thumbnails'], ['./thumbnails']]);
    assert.deepEqual(printed(await sandboxed(cwd)), [2, 0, 1]);
  });

  test('an audit has logged what a child opened by the time that the reply goes out', async () => {
    const cwd = project({
      'stanchion.json': policy({}, { app: { run: ['cat'], net: true } }),
      'notes/today': 'text',
      'app.js': `const http = require('http');
        const server = http.createServer((request, response) => {
          response.end(require('child_process').execFileSync('cat', ['notes/today']));
          process.kill(process.pid, 'SIGTERM');
        }).listen(0, '127.0.0.1', () => http.get({ host: '127.0.0.1', port: server.address().port }));`,
    });
    const { signal } = await stanchion([...RUN, '--sandbox', '--mode', 'audit', 'app.js'], { cwd });
    assert.equal(signal, 'SIGTERM');
    assert.ok(denialsIn(cwd).some(({ resource }) => resource === path.join(cwd, 'notes/today')));
  });

  test('a watched program keeps its process, its signals and its exit code', async () => {
    const cwd = project({
      'stanchion.json': policy({}, { app: {} }),
      'app.js': `process.on('SIGTERM', () => process.exit(7)); setInterval(() => {}, 1000); console.log(process.pid);`,
    });
    const TMPDIR = project();
    const app = startStanchion([...RUN, '--sandbox', '--mode', 'audit', 'app.js'], { cwd, env: { TMPDIR } });
    assert.equal(Number((await app.waitFor(/\d+/))[0]), app.child.pid);
    app.child.kill('SIGSTOP');
    app.child.kill('SIGCONT');
    const { code, stderr } = await app.stop('SIGTERM');
    assert.deepEqual([code, stderr], [7, '']);
  });
});
