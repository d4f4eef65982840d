import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { node } from '../support/child.mjs';
import { MODES, Policy, internal, isDenial, library, program, revoke } from './support.mjs';

const faked = new Policy({ optional: true }).before('fs.readlinkSync').return('faked');
const PROBE = `(fs) => { try { return fs.readlinkSync('/no/such/link'); } catch (error) { return error.code; } }`;
const esm = (name, source) => ({
  [`node_modules/${name}/package.json`]: { type: 'module', exports: { import: './index.js', default: './index.js' } },
  [`node_modules/${name}/index.js`]: source,
});

test('a library gets a private copy of itself and its dependencies, and the module cache is untouched', () => {
  const app = library(
    `exports.helper = require('helper'); exports.data = require('./data.json'); exports.later = () => require('helper');`,
    {
      'node_modules/lib/data.json': { a: 1 },
      'node_modules/helper/index.js': `exports.cycle = require('lib'); exports.file = __filename;`,
    },
  );
  const { cache } = createRequire(import.meta.url);
  const early = app.safeRequire('lib');
  assert.deepEqual(
    Object.keys(cache).filter((file) => file.startsWith(app.file('node_modules'))),
    [],
  );
  const plain = app.require('lib');
  const late = app.safeRequire('lib');
  assert.equal(new Set([early, plain, late].map(({ helper }) => helper)).size, 3);
  assert.notEqual(late.data, plain.data);
  assert.equal(late.helper.cycle, late);
  assert.equal(late.later(), late.helper);
  assert.equal(late.helper.file, plain.helper.file);
  assert.equal(app.require('lib'), plain);
});

test("shared dependencies, Stanchion and the program's own files load once", () => {
  const app = library(`module.exports = (name) => require(name);`, {
    'node_modules/peer/index.js': '',
    'settings.js': '',
  });
  const use = app.safeRequire('lib', new Policy({ share: ['peer'] }));
  for (const name of ['peer', 'stanchion', app.file('settings.js')]) assert.equal(use(name), app.require(name), name);
});

test('names resolve from the calling file, and failures are those of require', async () => {
  const app = program({
    'deep/caller.js': `const { safeRequire, safeImport } = require('stanchion');
      module.exports = [safeRequire('./sibling.js'), safeRequire('lib'), safeImport('./sibling.js')];`,
    'deep/sibling.js': `module.exports = 'sibling';`,
    'deep/node_modules/lib/index.js': `module.exports = 'near';`,
    'node_modules/lib/index.js': `module.exports = 'far';`,
    'node_modules/flaky/index.js': `if (globalThis.failFlaky) throw new RangeError('no');`,
  });
  const [sibling, lib, imported] = app.require('./deep/caller.js');
  assert.deepEqual([sibling, lib, (await imported).default], ['sibling', 'near', 'sibling']);
  assert.throws(() => app.safeRequire('absent'), { code: 'MODULE_NOT_FOUND' });
  await assert.rejects(app.safeImport('absent'), { code: 'ERR_MODULE_NOT_FOUND' });

  const plain = app.require('flaky');
  globalThis.failFlaky = true;
  assert.throws(() => app.safeRequire('flaky'), RangeError);
  assert.equal(app.require('flaky'), plain);
});

test('every ordinary way to a built-in is under the policy, for that copy alone', async () => {
  const app = library(
    `const probe = ${PROBE};
    module.exports = async () => [
      require('fs'), require('node:fs'), module.require('fs'), process.getBuiltinModule('fs'),
      require('module').createRequire(__filename)('fs'), module.constructor._load('fs'), module.parent.require('fs'),
      eval("module.parent.require('fs')"), require('graceful-fs'), require('stanchion').safeRequire('fs'),
      require('modern').fs, require('./typeless.js').fs, await import('fs'), (await import('node:fs')).default,
      (await import('modern')).fs, (await import('graceful-fs')).default, await require('stanchion').safeImport('fs'),
    ].map(probe);`,
    {
      ...esm('modern', `export * as fs from 'fs';`),
      'node_modules/lib/typeless.js': `import fs from 'fs'; export { fs };`,
    },
  );
  const [safe, plain, other] = [app.safeRequire('lib', faked), app.require('lib'), app.safeRequire('lib')];
  assert.deepEqual(await safe(), Array(17).fill('faked'));
  assert.deepEqual([...(await plain()), ...(await other())], Array(34).fill('ENOENT'));
});

test("a library's patches to a built-in with rules stay inside", () => {
  const app = library(
    `const fs = require('fs'); fs.readlinkSync = () => 'patched'; module.exports = () => (${PROBE})(require('fs'));`,
  );
  assert.equal(app.safeRequire('lib', faked)(), 'patched');
  assert.throws(() => fs.readlinkSync('/no/such/link'), { code: 'ENOENT' });
});

test('exports that are frozen, or have private fields, take rules', () => {
  const app = program({
    'frozen.js': `module.exports = Object.freeze({ a: () => 1, b: () => 2 });`,
    'instance.js': `module.exports = new (class { #n = 1; a() { return this.#n; } b() { return this.#n + 1; } })();`,
    'node_modules/@scope/some.js/index.js': `exports.a = () => 1; exports.b = () => 2;`,
  });
  for (const [name, owner] of [
    ['./frozen.js', 'frozen'],
    ['./instance.js', 'instance'],
    ['@scope/some.js', '@scope/some.js'],
  ]) {
    const lib = app.safeRequire(
      name,
      new Policy().after(`${owner}.a`).return((_lib, _args, one) => -one),
    );
    assert.deepEqual([lib.a(), lib.b(), Object.freeze(lib).a()], [-1, 2, -1], name);
  }
});

const modern = program({
  ...esm(
    'lib',
    `import { readlinkSync } from 'node:fs';
    import { createRequire } from 'node:module';
    import old, { named } from 'old';
    import { twice } from 'helper';
    export * from './more.js';
    await Promise.resolve();
    const probe = ${PROBE};
    export let calls = 0;
    export const probes = () => [probe({ readlinkSync }), old.named(), named(), probe(createRequire(import.meta.url)('fs'))];
    export default (n) => (calls++, twice(n));`,
  ),
  'node_modules/lib/more.js': `export const urlOf = (request) => request.url;`,
  ...esm('helper', `export * from './twice.js';`),
  'node_modules/helper/twice.js': 'export function twice(n) { return 2 * n; }',
  'node_modules/old/index.js': `module.exports = require('./real.js');`,
  'node_modules/old/real.js': `exports.named = () => (${PROBE})(require('fs'));`,
});

for (const [mode, base] of MODES) {
  test(`safeImport puts both bounds on an ES module ${mode}`, async () => {
    const policy = new Policy()
      .before('lib')
      .if((_lib, [n]) => n < 0)
      .deny()
      .after('helper.twice')
      .return((_helper, _args, result) => result + 1)
      .on('IncomingMessage.url')
      .return('/repaired');
    const lib = await modern.safeImport('lib', [base, policy, faked]);
    assert.deepEqual([...lib.probes()], Array(4).fill('faked'));
    assert.deepEqual([lib.default(2), lib.calls], [5, 1]);
    assert.throws(() => lib.default(-1), isDenial);
    const request = new (process.getBuiltinModule('http').IncomingMessage)(null);
    assert.equal(lib.urlOf(request), '/repaired');

    const plain = await modern.import('lib');
    assert.deepEqual([...plain.probes(), plain.default(2)], [...Array(4).fill('ENOENT'), 4]);
  });
}

test('safeImport takes CommonJS, safeRequire takes an ES module, and both can be revoked', async () => {
  const membrane = new Policy({ membrane: true });
  const old = await modern.safeImport('old', [faked, membrane]);
  assert.deepEqual([old.named(), old.default.named()], ['faked', 'faked']);
  revoke(old.default);
  assert.throws(() => old.named, isDenial);

  const helper = modern.safeRequire('helper', membrane.and(new Policy().before('helper.twice').return(0)));
  const { twice } = helper;
  assert.equal(twice(2), 0);
  revoke(helper);
  assert.throws(() => helper.twice(2), isDenial);
  assert.throws(() => twice(2), isDenial);
});

test('both work through named imports, from a file or from node -e', async () => {
  const script = `import { safeImport, safeRequire, Policy } from 'stanchion';
    const policy = new Policy().before('fs.readlinkSync').return('faked');
    console.log((await safeImport('lib', policy)).probes()[0], safeRequire('old', policy).named());`;
  fs.writeFileSync(modern.file('main.mjs'), script);
  for (const args of [['main.mjs'], ['--input-type=module', '-e', script]]) {
    const { stdout, stderr } = await node(args, { cwd: modern.folder });
    assert.deepEqual([stdout, stderr], ['faked faked\n', '']);
  }
});

test('both work under --frozen-intrinsics, with and without the preload', async () => {
  const { folder } = library("exports.probe = () => [require('fs').readlinkSync('/no/such/link'), process.cwd()];", {
    'main.cjs': `const { safeImport, safeRequire, Policy } = require('stanchion');
      const policy = new Policy().before('fs.readlinkSync').return('faked').before('process.cwd').return('here');
      safeImport('lib', policy).then(({ probe }) =>
        console.log(...probe(), ...safeRequire('lib', policy).probe(), process.cwd() === __dirname));`,
  });
  for (const preload of [[], ['--require', 'stanchion/register']]) {
    const { stdout, stderr } = await node(['--frozen-intrinsics', ...preload, 'main.cjs'], { cwd: folder });
    assert.equal(stdout, 'faked here faked here true\n', stderr);
  }
});

test("the doctor's self-test passes", async () => {
  const results = await internal('self-test.js').selfTest();
  assert.deepEqual(
    results.map(({ status, detail }) => status + detail),
    Array(3).fill('covered'),
  );
});
