import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { node, stanchion, startStanchion } from '../support/child.mjs';
import { readEvents } from '../support/project.mjs';
import { get, program } from './support.mjs';

const run = (app, ...args) => stanchion(['run', ...args], { cwd: app.folder });
const WRITER = `exports.write = () => { try { require('fs').writeFileSync('out.txt', ''); return 'wrote'; } catch (e) { return e.code; } };`;

test('an attached policy holds however the package is loaded, and keeps the order of imports', async () => {
  const app = program({
    'stanchion.json': {
      policies: {
        lib: { readOnlyFileSystem: true },
        modern: './modern.policy.mjs',
        linked: { readOnlyFileSystem: true },
      },
    },
    'modern.policy.mjs': `import { Policy } from 'stanchion'; import { readOnlyFileSystem } from 'stanchion/policies';
      export default [readOnlyFileSystem(), new Policy().after('modern.write').return((_m, _a, code) => code + '!')];`,
    'node_modules/lib/index.js': `${WRITER} exports.sawSetup = globalThis.setUp;`,
    'node_modules/user/index.js': `module.exports = { lib: require('lib') }; ${WRITER.replace('exports', 'module.exports')}`,
    'node_modules/modern/package.json': { type: 'module', main: 'index.js' },
    'node_modules/modern/index.js': `import fs from 'fs'; export const write = () => { try { fs.writeFileSync('out.txt', ''); return 'wrote'; } catch (e) { return e.code; } };`,
    'workspace/index.js': WRITER,
    'package.json': { imports: { '#alias': 'lib' } },
    'setup.mjs': 'globalThis.setUp = true;',
    'main.mjs': `import './setup.mjs'; import lib, { write, sawSetup } from 'lib'; import * as modern from 'modern';
      import linked from 'linked'; import user from 'user'; import { createRequire } from 'module';
      const require = createRequire(import.meta.url);
      const copies = [require('lib'), require('#alias'), (await import('#alias')).default, require('./node_modules/lib'), user.lib, (await import('./node_modules/lib/index.js')).default];
      console.log(write(), copies.every((copy) => copy === lib), sawSetup, modern.write(), require('modern').write(), linked.write(), user.write());`,
  });
  fs.symlinkSync(app.file('workspace'), app.file('node_modules/linked'));
  const [guarded, plain] = await Promise.all([run(app, 'main.mjs'), node(['main.mjs'], { cwd: app.folder })]);
  assert.equal(guarded.stdout, 'EACCES true true EACCES! EACCES! EACCES wrote\n', guarded.stderr);
  assert.equal(plain.stdout, 'wrote true true wrote wrote wrote wrote\n');
});

test("a library's dependency obeys its own policy and the library's", async () => {
  const app = program({
    'stanchion.json': { policies: { outer: { readOnlyFileSystem: true }, inner: { chroot: './jail' } } },
    'jail/a.txt': 'jailed',
    'node_modules/outer/index.js': `module.exports = require('inner');`,
    'node_modules/inner/index.js': `${WRITER} exports.read = () => require('fs').readFileSync('/a.txt', 'utf8');`,
    'main.js': `for (const copy of [require('outer'), require('inner')]) console.log(copy.read(), copy.write());`,
  });
  assert.equal((await run(app, 'main.js')).stdout, 'jailed EACCES\njailed wrote\n');
  assert.ok(fs.existsSync(app.file('jail/out.txt')));
});

async function serveSt(t, policy, files, ...flags) {
  const app = program({
    'stanchion.json': { log: 'events.jsonl', policies: { st: policy } },
    'public/a.txt': 'a',
    'public/private.txt': 'private',
    'secret.txt': 'secret',
    'main.js': `const files = require('st')('public');
      require('http').createServer((req, res) => files(req, res.setHeader('Set-Cookie', 'id=1')))
        .listen(0, '127.0.0.1', function () { console.log('port', this.address().port); });`,
    ...files,
  });
  const server = startStanchion(['run', ...flags, 'main.js'], { cwd: app.folder });
  t.after(() => server.stop());
  const [, port] = await server.waitFor(/port (\d+)/);
  return { server, request: (url) => get(port, url), events: () => readEvents(app.file('events.jsonl')) };
}

const EVERYTHING = {
  membrane: true,
  securityHeaders: { 'X-Frame-Options': 'DENY' },
  secureCookies: { sameSite: 'Strict' },
  pathTraversalFilter: true,
  restrictClients: [{ clients: ['127.0.0.0/8'], paths: ['/private.txt'] }],
  readOnlyFileSystem: { writes: 'drop' },
  chroot: './public',
  hostAllowList: [],
  timeBudget: '20s',
};

test('every ready-made policy can be written in stanchion.json', async (t) => {
  const { request, events } = await serveSt(t, EVERYTHING);
  const { body, headers } = await request('/a.txt');
  assert.deepEqual(
    [body, headers['x-frame-options'], headers['set-cookie']],
    ['a', 'DENY', ['id=1; Secure; HttpOnly; SameSite=Strict']],
  );
  for (const url of ['/%2e%2e/secret.txt?token=1', '/private.txt']) assert.equal((await request(url)).status, 404);
  const denials = events().filter(({ type }) => type === 'denial');
  assert.deepEqual(
    denials.map((event) => [event.package, event.member, event.request.path]),
    [
      ['st', 'IncomingMessage.url', '/%2e%2e/secret.txt'],
      ['st', 'IncomingMessage.url', '/private.txt'],
    ],
  );
});

test('audit mode logs and stops nothing', async (t) => {
  const { request, events } = await serveSt(t, EVERYTHING, {}, '--mode', 'audit');
  assert.deepEqual(
    [(await request('/%2e%2e/secret.txt')).body, (await request('/private.txt')).body],
    ['secret', 'private'],
  );
  const members = events().flatMap(({ message, member }) => (/would deny/.test(message) ? member : []));
  assert.deepEqual([...new Set(members)], ['IncomingMessage.url', 'fs.open', 'fs.createReadStream']);
  const denials = events().filter(({ type }) => type === 'denial');
  assert.deepEqual([...new Set(denials.map(({ enforced }) => enforced))], [false]);
});

test('a denial that nobody catches fails one request, and the server lives', async (t) => {
  const policy = `module.exports = new (require('stanchion').Policy)().on('IncomingMessage.url').if((_r, url) => url === '/no').deny();`;
  const { request } = await serveSt(t, './policy.js', { 'policy.js': policy });
  assert.equal((await request('/no')).status, 500);
  assert.equal((await request('/a.txt')).body, 'a');
});

test('a faulty policy stops the program before it starts, and names the place', async () => {
  const faults = [
    [{ st: './absent.js' }, /policies\.st .*absent\.js.*Cannot find module/],
    [{ st: './empty.js' }, /policies\.st .*empty\.js.*Expected a policy/],
    [{ st: './greedy.js' }, /loads st, the package that it guards/],
    [{ st: { hostAllowList: ['https://a.example'] } }, /stanchion\.json: policies\.st: hostAllowList\(\) cannot read/],
    [{ st: { securityHeader: true } }, /stanchion\.json:1:\d+: .*Did you mean "securityHeaders"/],
    [{ './st': {} }, /one package's name/],
  ];
  const check = async ([policies, message]) => {
    const app = program({
      'stanchion.json': { policies },
      'empty.js': '',
      'greedy.js': `require('st')`,
      'main.js': 'console.log(1)',
    });
    const { code, stdout, stderr } = await run(app, 'main.js');
    assert.match(stderr, message);
    assert.deepEqual([code > 0, stdout], [true, '']);
  };
  await Promise.all(faults.map(check));
});

test('a policy for a package that never loads is reported', async () => {
  const app = program({
    'stanchion.json': { policies: { ts: { securityHeaders: true } } },
    'main.js': `require('st')`,
  });
  assert.match((await run(app, 'main.js')).stderr, /policy for ts, which the program never loaded/);
});
