import assert from 'node:assert/strict';
import http from 'node:http';
import { test } from 'node:test';
import { stanchion, startStanchion } from '../support/child.mjs';
import { get, program, serve } from './support.mjs';

const ATTEMPT = `const attempt = async (action) => { try { return String(await action()); } catch (e) { return e.code + ' ' + e.permission + ' ' + e.package; } };`;
const READER = `exports.read = (file) => fs.readFileSync(file, 'utf8');
  exports.deferred = (file) => Promise.resolve(file).then(fs.promises.readFile);`;

const FILES = {
  'package.json': { dependencies: { lib: '*', modern: '*' } },
  'public/a.txt': 'a',
  'public/b.txt': 'b',
  'secret.txt': 'secret',
  'secret.json': '"secret"',
  'secret.mjs': 'export default "secret";',
  'node_modules/lib/package.json': { name: 'lib' },
  'node_modules/lib/index.js': `const fs = require('fs'), { safeRequire, safeImport, Policy } = require('stanchion'); ${READER}
    const open = new Policy({ membrane: true }).before('fs.readFileSync').do(() => {});
    exports.viaOwnPolicy = (file) => safeRequire('fs', open).readFileSync(file, 'utf8');
    exports.requireFile = (file) => safeRequire(file);
    exports.importFile = async (file) => (await safeImport(file)).default;
    exports.write = (file) => fs.writeFileSync(file, '');
    exports.fetch = (url) => fetch(url).then((response) => response.text());`,
  'node_modules/modern/package.json': { name: 'modern', type: 'module', main: 'index.js' },
  'node_modules/modern/index.js': `import fs from 'node:fs'; const exports = {}; ${READER} export const { read, deferred } = exports;`,
  'policy.js': `module.exports = new (require('stanchion').Policy)()
    .before('fs.readFileSync').if((_fs, [file]) => file === 'public/b.txt').deny()
    .before('fs.readFileSync').if((_fs, [file]) => file.startsWith('alias:')).args((_fs, [file, options]) => [file.slice(6), options])
    .before('fs.promises.readFile').do(() => {});`,
};
const READS = `const reads = (lib) => [() => lib.read('public/a.txt'), () => lib.deferred('public/a.txt'), () => lib.read('alias:public/a.txt'),
  () => lib.read('public/b.txt'), () => lib.read('secret.txt'), () => lib.deferred('secret.txt'), () => lib.read('alias:secret.txt')];`;
const expectedReads = (name) => ['a', 'a', 'a', `EACCES policy ${name}`, ...Array(3).fill(`EACCES read ${name}`)];
const grants = { packages: { lib: { read: ['./public'] }, modern: { read: ['./public'] } } };

async function outcomes(config, source, files) {
  const main = `import { safeRequire, safeImport, Policy } from 'stanchion'; import * as readyMade from 'stanchion/policies';
    import policy from './policy.js'; ${ATTEMPT} ${READS} ${source}
    for (const action of actions) console.log(await attempt(action));`;
  const app = program({ ...FILES, 'stanchion.json': config, 'main.mjs': main, ...files });
  const { stdout, stderr, code } = await stanchion(['run', 'main.mjs'], { cwd: app.folder });
  assert.equal(code, 0, stderr);
  return stdout.trim().split('\n');
}

const LOADS = {
  'in code': [{}, `const lib = safeRequire('lib', policy), modern = await safeImport('modern', policy);`],
  'in code, with the membrane': [
    {},
    `const both = [policy, new Policy({ membrane: true })], lib = (await safeImport('lib', both)).default, modern = safeRequire('modern', both);`,
  ],
  'in stanchion.json': [
    { lib: './policy.js', modern: './policy.js' },
    `import lib from 'lib'; import * as modern from 'modern';`,
  ],
};

for (const [where, [policies, load]] of Object.entries(LOADS)) {
  test(`a policy ${where} narrows a package's grants, and cannot widen them`, async () => {
    const seen = await outcomes(
      { permissions: grants, policies },
      `${load} const actions = [...reads(lib), ...reads(modern)];`,
    );
    assert.deepEqual(seen, [...expectedReads('lib'), ...expectedReads('modern')]);
  });
}

test('a package gains nothing by calling safeRequire or safeImport itself', async () => {
  const source = `import lib from 'lib'; const here = process.cwd();
    const actions = [() => lib.viaOwnPolicy('secret.txt'), () => lib.requireFile(here + '/secret.json'), () => lib.importFile(here + '/secret.mjs')];`;
  assert.deepEqual(await outcomes({}, source), Array(3).fill('secret'));
  assert.deepEqual(await outcomes({ permissions: grants }, source), Array(3).fill('EACCES read lib'));
});

test('a chroot and a host allow-list give nothing that the grants do not', async (t) => {
  const [{ port: both }, { port: listed }, { port: granted }] = await Promise.all(
    [0, 1, 2].map(() => serve(t, http.createServer((_req, res) => res.end('reached')).listen(0, '127.0.0.1'))),
  );
  const permissions = { packages: { lib: { read: ['./public'], net: [`127.0.0.1:${both}`, `127.0.0.1:${granted}`] } } };
  const source = `const lib = safeRequire('lib', [readyMade.chroot('.'), readyMade.hostAllowList(['127.0.0.1:${both}', '127.0.0.1:${listed}'])]);
    const fetches = [${both}, ${listed}, ${granted}].map((port) => () => lib.fetch('http://127.0.0.1:' + port));
    const actions = [() => lib.read('/public/a.txt'), () => lib.read('/secret.txt'), ...fetches];`;
  assert.deepEqual(await outcomes({ permissions }, source), [
    'a',
    'EACCES read lib',
    'reached',
    'EACCES net lib',
    'EACCES net lib',
  ]);
});

test('a package cannot rewrite a policy module', async () => {
  const config = { permissions: { packages: { lib: { write: ['.'] } } }, policies: { lib: './policy.js' } };
  const source = `import lib from 'lib'; const actions = [() => lib.write('other.js'), () => lib.write('policy.js')];`;
  assert.deepEqual(await outcomes(config, source), ['undefined', 'EACCES write lib']);
});

test('st runs with a policy and its grants together, and each stops what the other lets by', async (t) => {
  const app = program({
    ...FILES,
    'package.json': { dependencies: { st: '*' } },
    'stanchion.json': {
      permissions: { packages: { st: { read: ['./public'] } } },
      policies: { st: { securityHeaders: true, restrictClients: [{ clients: ['127.0.0.2'], paths: ['/b.txt'] }] } },
    },
    'main.js': `require('http').createServer(require('st')('public')).listen(0, '127.0.0.1', function () { console.log('port', this.address().port); });`,
  });
  const server = startStanchion(['run', 'main.js'], { cwd: app.folder });
  t.after(() => server.stop());
  const [, port] = await server.waitFor(/port (\d+)/);
  const { body, headers } = await get(port, '/b.txt');
  assert.deepEqual([body, headers['x-content-type-options']], ['b', 'nosniff']);
  assert.equal((await get(port, '/b.txt', { localAddress: '127.0.0.2' })).status, 404);
  assert.equal((await get(port, '/%2e%2e/secret.txt')).status, 403);
});
