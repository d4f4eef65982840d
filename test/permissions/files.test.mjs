import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { project } from '../support/project.mjs';
import { assertAll, denialsIn, policy, probeProject, runApp, runPlain } from './support.mjs';

const vault = (grants) => {
  const cwd = probeProject('file-routes.cjs', {
    'stanchion.json': policy({ probe: grants }),
    'vault/secret': 'secret',
    'vault/settings': 'A=1',
    'vault/keys.json': '{}',
    'vault/keys.mjs': '',
    'vault/empty.zip': Buffer.from(`504b0506${'00'.repeat(18)}`, 'hex'),
    'context.js': `const fs = require('fs'); let count = 0;
      const fresh = (name = 'vault/file-' + count++) => (fs.writeFileSync(name, 'x'), name);
      const freshFolder = (file, name = 'vault/folder-' + count++) => (fs.mkdirSync(name), file && fresh(name + '/' + file), name);
      module.exports = () => ({ fresh, freshFolder, goHome: () => process.chdir(__dirname) });`,
  });
  fs.symlinkSync('secret', path.join(cwd, 'vault/link'));
  return cwd;
};

test('every route to a file works with a grant', async () => {
  const cwd = vault({ read: ['./vault'], write: ['./vault'], env: true, sys: ['report'] });
  assertAll(await runApp(cwd), 'ok');
  assert.deepEqual(denialsIn(cwd), []);
});

test("every route to a file is denied without one, in that API's own way", async () => {
  const cwd = vault({ env: true, sys: ['report'] });
  const outcomes = await runApp(cwd);
  assertAll(outcomes, 'EACCES');
  assert.deepEqual(
    fs.readdirSync(path.join(cwd, 'vault')).filter((name) => /^(new|temp)-/.test(name)),
    [],
  );
  const denials = denialsIn(cwd);
  assert.equal(denials.length, Object.keys(outcomes).length);
  assert.deepEqual(new Set(denials.map((denial) => denial.package)), new Set(['probe']));
});

function spellings() {
  const names =
    'secret outer/secret outer/inner/x pub/page pub/kept pub/hidden/key pub/linked/a pub-private/key out/box/key';
  const cwd = probeProject('path-spellings.cjs', {
    ...Object.fromEntries(names.split(' ').map((name) => [name, 'text'])),
    'stanchion.json': policy({
      probe: { read: ['./pub', './out'], write: ['./out'], deny: { read: ['./pub/hidden', './out/box/key'] } },
    }),
    'context.js': "globalThis.secretDescriptor = require('fs').openSync('secret'); module.exports = () => ({});",
  });
  const links = {
    'pub/to-secret': '../secret',
    'pub/to-hidden': 'hidden/key',
    'pub/to-inner': '../outer/inner',
    'pub/linked/b': '../../secret',
    'out/to-inner': '../outer/inner',
    'out/to-missing': '../missing',
  };
  for (const [link, target] of Object.entries(links)) fs.symlinkSync(target, path.join(cwd, link));
  fs.symlinkSync('../secret', Buffer.from(`${cwd}/pub/\xff`, 'latin1'));
  return cwd;
}

test('no spelling of a path gets out of a grant', async () => {
  const [plain, guarded] = await Promise.all([runPlain(spellings()), runApp(spellings())]);
  assertAll(guarded, 'EACCES');
  // Node itself trips over some of these, such as a name that is not UTF-8 in a folder that it walks.
  const working = Object.values(plain).filter((outcome) => outcome === 'ok');
  assert.ok(working.length >= Object.keys(plain).length - 3, JSON.stringify(plain));
});

const ATTEMPT = `const fs = require('fs');
  const attempt = (action) => { try { action(); return 'ok'; } catch (error) { return error.code; } };
  module.exports = (table) => Object.fromEntries(Object.entries(table).map(([name, [fn, ...args]]) => [name, attempt(() => fs[fn](...args))]));`;

async function outcomesOf(grants, table, files = {}, config = {}) {
  const cwd = project({
    'stanchion.json': { ...policy({ probe: grants }), ...config },
    'node_modules/probe/index.js': ATTEMPT,
    'app.js': `console.log(JSON.stringify(require('probe')(${JSON.stringify(table)})))`,
    ...files,
  });
  return runApp(cwd);
}

test('overlapping grants, own files and the way to a grant are all open', async () => {
  const table = {
    inner: ['readFileSync', 'data/abc/x'],
    sibling: ['readFileSync', 'data/abd/x'],
    own: ['readFileSync', 'node_modules/probe/index.js'],
    above: ['statSync', 'data'],
    exact: ['readdirSync', 'list'],
    prefix: ['mkdtempSync', 'list/up-'],
    devNull: ['writeFileSync', '/dev/null', 'x'],
    named: ['readFileSync', 'node_modules/other/index.js'],
    listAbove: ['readdirSync', 'data'],
    belowExact: ['readFileSync', 'list/x'],
    unnamed: ['readFileSync', 'node_modules/third/index.js'],
    missing: ['readFileSync', 'data/abc/missing'],
    environ: ['readFileSync', '/proc/self/environ'],
  };
  const read = ['./data/abc', './data/abc/x', './data/abd', './data/ab', 'only:./list', 'package:other', '/proc'];
  const names = ['data/abc/x', 'data/abd/x', 'list/x', 'node_modules/other/index.js', 'node_modules/third/index.js'];
  const outcomes = await outcomesOf(
    { read, write: ['./list/up-*'] },
    table,
    Object.fromEntries(names.map((name) => [name, ''])),
  );
  assertAll(outcomes, 'ok', {
    listAbove: 'EACCES',
    belowExact: 'EACCES',
    unnamed: 'EACCES',
    environ: 'EACCES',
    missing: 'ENOENT',
  });
});

test('the config, policy modules and node_modules need a write grant that names them', async () => {
  const table = {
    ordinary: ['writeFileSync', 'notes', ''],
    named: ['writeFileSync', 'node_modules/.cache/x', ''],
    config: ['appendFileSync', 'stanchion.json', ''],
    nearerConfig: ['writeFileSync', 'rules/stanchion.json', '{}'],
    policyModule: ['appendFileSync', 'rules/other.js', ''],
    itsFolder: ['renameSync', 'rules', 'moved'],
    ownCode: ['appendFileSync', 'node_modules/probe/index.js', ''],
    log: ['truncateSync', 'events.jsonl'],
  };
  const files = {
    'node_modules/.cache/x': '',
    'rules/other.js': "module.exports = new (require('stanchion').Policy)();",
  };
  const grants = { read: true, write: ['/', './node_modules/.cache'] };
  const outcomes = await outcomesOf(grants, table, files, { policies: { other: './rules/other.js' } });
  assertAll(outcomes, 'EACCES', { ordinary: 'ok', named: 'ok' });
});

test('a listing gives no names from behind a link that leads out of the grant', async () => {
  const files = (read) => ({
    'stanchion.json': policy({ lister: { read } }),
    'pub/sub/a.txt': '',
    'pub/sub/out': { linkTo: '../../vault' },
    'plain/sub/a.txt': '',
    'plain/alias': { linkTo: 'sub' },
    'vault/secret.txt': '',
    here: { linkTo: '.' },
    'node_modules/lister/index.js': `const fs = require('fs'), { promisify } = require('util');
      const deep = { recursive: true };
      module.exports = (folder, pattern = folder + '/*/*/*') => [
        () => fs.readdirSync(folder, deep),
        () => fs.readdirSync(folder, { ...deep, withFileTypes: true }).map(({ name }) => name),
        () => promisify(fs.readdir)(folder, deep),
        () => fs.promises.readdir(folder, deep),
        ...(fs.glob ? [
          () => fs.globSync(pattern),
          () => fs.globSync('*/out/*', { cwd: folder, withFileTypes: true }).map(({ name }) => name),
          () => promisify(fs.glob)(pattern),
          () => fs.globSync(folder + '/**'),
          () => Array.fromAsync(fs.promises.glob(pattern)),
        ] : []),
      ];`,
    'app.js': `const outcome = async (list) => { try { return (await list()).sort().join(); } catch (error) { return error.code; } };
      Promise.all(['pub', 'plain', 'here/plain'].flatMap((folder) => require('lister')(folder)).map(outcome))
        .then((all) => console.log(JSON.stringify(all)));`,
  });
  const [narrow, wide] = [project(files(['./pub', './plain'])), project(files(['./pub', './plain', './vault']))];
  const [plain, denied, granted] = await Promise.all([runPlain(narrow), runApp(narrow), runApp(wide)]);
  assert.match(plain[0], /secret/);
  assert.deepEqual(granted, plain);
  assert.deepEqual(
    denied,
    plain.map((names) => (names.includes('secret') ? 'EACCES' : names)),
  );
});
