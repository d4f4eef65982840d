// From an audit log to an enforced policy, and the drafts and locks that such a policy must allow.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { get } from '../operations/support/server.mjs';
import { stanchion, startStanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { RUN, denialsIn, learn, learned, policy, readPolicy, runApp, thirdParty } from './support.mjs';

const read = (cwd, file) => fs.readFileSync(path.join(cwd, file), 'utf8');
const fromLog = (cwd, ...logs) => learn(cwd, ['--from-log', ...logs]);
const machine = () => ({ HOME: project({ '.toolrc': '' }), TMPDIR: project() });

/** Saves each note three ways in the project's root, where no folder can be granted. */
const NOTES = {
  'atomic.json': '[]',
  'steno.json': '[]',
  'app.js': `const fs = require('fs'), { lock } = require('proper-lockfile'), { Writer } = require('steno');
    const writers = { 'atomic.json': (text) => require('write-file-atomic')('atomic.json', text),
      'steno.json': (text) => new Writer('steno.json').write(text) };
    const server = require('http').createServer(async (request, response) => {
      for (const [file, write] of Object.entries(writers)) {
        const release = await lock(file);
        await write(JSON.stringify([...JSON.parse(fs.readFileSync(file)), request.url.slice(1)]));
        await release();
      }
      response.end('saved');
    }).listen(0, '127.0.0.1', () => console.log('port', server.address().port));`,
};

test('a server goes from audit to enforce to the sandbox with no hand edit and no lost write', async () => {
  const cwd = project({ ...NOTES, 'stanchion.json': policy({}, { app: {} }) }, { packages: thirdParty });
  async function save(note, ...flags) {
    fs.rmSync(path.join(cwd, 'events.jsonl'), { force: true });
    const server = startStanchion([...RUN, ...flags, 'app.js'], { cwd });
    const [, port] = await server.waitFor(/port (\d+)/);
    const { body } = await get(port, `/${note}`).finally(() => server.stop('SIGTERM'));
    assert.equal(body, 'saved', server.output.stderr);
    return denialsIn(cwd).map(({ message }) => message);
  }
  assert.ok((await save('audited', '--mode', 'audit')).length > 0);
  const { stdout } = await fromLog(cwd, 'events.jsonl');
  assert.match(
    stdout,
    /^\+ write-file-atomic: write \.\/atomic\.json\.\* +\(during GET \/audited from 127\.0\.0\.1\)$/m,
  );
  assert.deepEqual(await save('enforced'), []);
  assert.deepEqual(await save('sandboxed', '--sandbox'), []);
  for (const file of ['atomic.json', 'steno.json'])
    assert.deepEqual(JSON.parse(read(cwd, file)), ['audited', 'enforced', 'sandboxed']);
});

const BUSY = {
  'public/a.txt': '',
  'late/b.txt': '',
  'node_modules/files/index.js': "module.exports = (file) => require('fs').readFileSync(file);",
  'node_modules/copier/index.js': 'module.exports = { ...process.env };',
  'node_modules/site/package.json': { dependencies: { files: '*' } },
  'node_modules/site/index.js': `const fs = require('fs'), net = require('net'), { HOME, TMPDIR } = process.env;
    const id = () => require('crypto').randomBytes(6).toString('hex') + 1;
    const replace = (draft, file) => (fs.writeFileSync(draft, ''), fs.renameSync(draft, file));
    module.exports = (folder, port) => {
      for (let n = 0; n < 1100; n++) require('files')('public/a.txt');
      require('files')('late/b.txt');
      fs.readdirSync('.'), fs.readFileSync(HOME + '/.toolrc'), fs.writeFileSync(folder + '/part', '');
      fs.mkdirSync('uploads/' + id() + id(), { recursive: true }), fs.mkdtempSync(TMPDIR + '/site-');
      replace('state.json.' + id(), 'state.json'), replace('.index-' + id() + '.tmp', 'list');
      fs.mkdirSync(HOME + '/.config', { recursive: true });
      replace(HOME + '/.config/site.json.tmp' + id(), HOME + '/.config/site.json');
      net.connect(port, '127.0.0.1').on('connect', () => process.exit(console.log(1)));
    };`,
  'app.js': `require('copier'); const server = require('net').createServer().listen(0, '127.0.0.1', () =>
    require('site')(require('fs').mkdtempSync(process.env.TMPDIR + '/app'), server.address().port));`,
};

test("another machine's log gives the policy that learn would, even after a flood of one denial", async () => {
  const [audited, here, direct] = [project({ ...BUSY, 'stanchion.json': policy({}) }), project(BUSY), project(BUSY)];
  await Promise.all([runApp(audited, ['--mode', 'audit'], { env: machine() }), learn(direct, ['app.js'], machine())]);
  assert.match(read(audited, 'events.jsonl'), /"suppressed"/);
  const { grant } = denialsIn(audited).find(({ resource }) => resource.endsWith('late/b.txt'));
  assert.deepEqual(grant, { holder: 'site', permission: 'read', entry: './late/b.txt', dependencies: ['files'] });

  fs.writeFileSync(path.join(here, 'log.gz'), gzipSync(read(audited, 'events.jsonl')));
  await fromLog(here, 'log.gz');
  assert.deepEqual(learned(here), learned(direct));
  const drafts = learned(here).site.write.filter((entry) => entry.endsWith('*'));
  assert.deepEqual(drafts, ['$TMPDIR/app*', '$TMPDIR/site-*', './.index-*', './state.json.*', '~/.config/site.json.*']);
  const [again] = await Promise.all([fromLog(here, 'log.gz'), runApp(here, [], { env: machine() })]);
  assert.deepEqual([denialsIn(here), again.stdout], [[], 'No permission changed.\n']);
});

test('what an attacker tried is marked, or not granted', async () => {
  const folder = project({
    'site/node_modules/flawed/index.js': `const fs = require('fs');
      const tries = [
        ...['.env', '../beside.txt', 'keys/a', 'a*/b', 'x'.repeat(2000)].map((file) => () => fs.readFileSync(file)),
        ...['node_modules/flawed/new.js', 'stanchion.json', 'app.4f1c09aa'].map((file) => () => fs.appendFileSync(file, '')),
        () => fs.opendirSync('..', { recursive: true }).closeSync(), () => process.env.API_TOKEN, () => eval('1 + 1'),
        () => require('child_process').execFileSync('true'), () => fs.readFileSync('public/\\x1b[2Ja.txt'),
        ...Array.from({ length: 260 }, (_, n) => () => fs.readFileSync('scan/' + n.toString(20).replace(/./g, (digit) =>
          'ghijklmnopqrstuvwxyz'[parseInt(digit, 20)]) + '/a')),
      ];
      for (const attempt of tries) try { attempt(); } catch {}`,
    'beside.txt': '',
    'site/app.js': "require('flawed'); console.log(1);",
    'site/stanchion.json': policy({}),
  });
  const cwd = path.join(folder, 'site');
  await runApp(cwd, ['--mode', 'audit'], { env: { API_TOKEN: 'dummy' } });
  // The log is read in a checkout that lies elsewhere, under a policy that has since denied one folder.
  const checkout = project({ 'app.js': '', 'stanchion.json': policy({ flawed: { deny: { read: ['./keys'] } } }) });
  const { stdout, stderr } = await fromLog(checkout, path.join(cwd, 'events.jsonl'));
  const marked = [...stdout.matchAll(/^\+ flawed: (.*?) {2}REVIEW/gm)].map(([, what]) => what);
  for (const what of ['read ./.env', 'env API_TOKEN', 'eval (all)', 'run true'])
    assert.ok(marked.includes(what), stdout);
  const { read: reads, write } = learned(checkout).flawed;
  const others = reads.filter((entry) => !entry.startsWith('./scan/')).map((entry) => path.basename(entry));
  assert.deepEqual([others.sort(), write], [['.env', 'beside.txt', 'public'], ['./app.4f1c09aa']]);
  assert.ok(reads.length < 250);
  for (const refused of ['new.js', 'stanchion.json', 'a*/b', `${folder}. `, 'in more places than'])
    assert.ok(
      stderr.split('\n').some((line) => line.includes('Not granted') && line.includes(refused)),
      stderr,
    );
});

test('a log of release 0.1, whose remedies are only sentences, is read too', async () => {
  const denial = (name, permission, resource, remedy, rest) =>
    JSON.stringify({ v: 1, type: 'denial', package: name, permission, resource, enforced: false, remedy, ...rest });
  const add = 'To allow it, add to permissions';
  const lines = [
    denial(
      'st',
      'read',
      '/srv/a/site/public/a.txt',
      `${add}.packages: "st": { "read": ["./public/a.txt"], "dependencies": ["fd"] }`,
    ),
    denial('st', 'read', '/srv/a/site', `${add}.packages: "st": { "read": ["."] }`),
    denial('st', 'read', '/srv/a/b/c', `${add}.packages: "st": { "read": ["/srv/a/b/c"] }`),
    denial('st', 'write', '/tmp/st-XXXXXX', `${add}.packages: "st": { "write": ["$TMPDIR/st-*"] }`),
    denial('st', 'write', '/tmp/st-abcdef/x', `${add}.packages: "st": { "write": ["$TMPDIR/st-abcdef/x"] }`),
    denial(
      'st',
      'write',
      '/srv/a/site/stanchion.json',
      `This path needs a grant that names it. ${add}.packages: "st": { "write": ["./stanchion.json"] }`,
    ),
    denial('st', 'net', 'a.test:443', 'To allow it, add --allow-net=a.test:443'),
    denial('app', 'eval', 'code made from a string', `${add}.packages: "app": { "eval": true }`),
    denial('app', 'net', '0.0.0.0:80', `${add}: "app": { "net": ["listen:0.0.0.0"] }`),
    denial('st', 'read', '/x', 7, { grant: { holder: '../x', permission: 'read', entry: '/' }, use: null }),
    JSON.stringify({ v: 1, type: 'suppressed', count: 9, groups: [{ type: 'denial', count: 9 }] }),
    '{"v":1,"type":"den',
  ];
  const cwd = project({ 'old.jsonl': `\ufeff${lines.join('\r\n')}`, 'notes.txt': 'hello' });
  const { stderr } = await fromLog(cwd, 'old.jsonl');
  assert.deepEqual(learned(cwd), {
    app: { eval: true, dependencies: [] },
    st: {
      read: ['./public', 'only:.', 'only:/srv/a/b/c'],
      write: ['$TMPDIR/st-*'],
      dependencies: ['fd'],
      passes: { fd: { read: ['./public'] } },
    },
  });
  assert.deepEqual(readPolicy(cwd).app.net, ['listen:0.0.0.0']);
  assert.match(stderr, /Skipped 1 line[^]*9 denials were counted and not written/);

  const request = { method: 'GET', path: '/page' };
  const later = denial('st', 'read', '/a', `${add}.packages: "st": { "read": ["./db/a"] }`, { request });
  const { stdout } = await stanchion(['learn', '--from-log', '-'], { cwd, input: later });
  assert.match(
    stdout,
    /^\+ st: read \.\/db {2}REVIEW: a request led outside .* {2}\(during GET \/page\)\n\n1 gained, 0 lost/,
  );

  const before = read(cwd, 'stanchion.json');
  const mistakes = [[], ['absent.jsonl'], ['old.jsonl', 'notes.txt'], ['--app', 'old.jsonl']];
  const results = await Promise.all(mistakes.map((words) => stanchion(['learn', '--from-log', ...words], { cwd })));
  assert.deepEqual(
    results.map(({ code, stderr: text }) => [code, /ERR_STANCHION_(\w+)/.exec(text)?.[1]]),
    ['USAGE', 'REPORT_INPUT', 'LEARN', 'USAGE'].map((code) => [2, code]),
  );
  assert.equal(read(cwd, 'stanchion.json'), before);
});
