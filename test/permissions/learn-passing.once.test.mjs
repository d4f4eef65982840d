// `learn` passes a grant only to the dependencies that used it, whatever the order of loading.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { stanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { denialsIn, internal, learn, learned, policy, runApp } from './support.mjs';

const { parseConfig } = internal('config/file.js');
const { covers, entriesOf } = internal('permissions/entry-coverage.js');
const { passedTo } = internal('permissions/judge/passed-grants.js');
const { addToPolicy } = internal('permissions/learn/edit-policy.js');
const { passOn } = internal('permissions/learn/passing.js');
const { diffPolicies } = internal('permissions/policy-diff.js');

const policyText = (cwd) => fs.readFileSync(path.join(cwd, 'stanchion.json'), 'utf8');
const dependingOn = (...names) => ({ dependencies: Object.fromEntries(names.map((name) => [name, '*'])) });

const HELPER = `exports.read = (file) => require('fs').readFileSync(file, 'utf8');
  exports.get = (name) => process.env[name]; // Such as MASTER_KEY. It reads 'public' and 'keys', but not 'b.txt'.`;
const SITE = {
  'public/a.txt': 'page',
  'keys/b.txt': 'key',
  ...Object.fromEntries(['files', 'settings', 'idle'].map((name) => [`node_modules/${name}/index.js`, HELPER])),
  'node_modules/site/package.json': dependingOn('files', 'settings', 'idle'),
  'node_modules/site/index.js': `${HELPER}
    exports.ask = (helper, action, what) => require(helper)[action](what);`,
  'app.js': `const site = require('site');
    site.ask('files', 'read', 'public/a.txt'), site.ask('settings', 'get', 'THEME');
    site.read('keys/b.txt'), site.get('MASTER_KEY');`,
  // Each helper tries each resource for the site, and then with no caller on the stack.
  'probe.js': `const site = require('site'), got = new Set();
    const wanted = [['read', 'public/a.txt'], ['read', 'keys/b.txt'], ['get', 'THEME'], ['get', 'MASTER_KEY']];
    const tries = ['files', 'settings', 'idle'].flatMap((helper) => wanted.flatMap(([action, what]) =>
      [Promise.resolve().then(() => site.ask(helper, action, what)), Promise.resolve(what).then(require(helper)[action])]
        .map((attempt) => attempt.then((value) => value && got.add(helper + ' ' + value), () => {}))));
    Promise.all(tries).then(() => console.log(JSON.stringify([...got].sort())));`,
};
const env = { THEME: 'dark', MASTER_KEY: 'master' };
const probe = (cwd) => runApp(cwd, [], { entry: 'probe.js', env });

test('each dependency inherits only what it used, and a stored policy keeps its meaning', async () => {
  const fresh = project(SITE);
  const heirs = ['files', 'idle', 'settings'];
  const stored = project({ ...SITE, 'stanchion.json': policy({ site: { read: ['./keys'], dependencies: heirs } }) });
  const [before] = await Promise.all([probe(stored), learn(fresh, ['app.js'], env)]);
  assert.deepEqual(before, ['files key', 'idle key', 'settings key']);
  assert.deepEqual(learned(fresh).site, {
    read: ['./keys', './public'],
    env: ['MASTER_KEY', 'THEME'],
    dependencies: ['files', 'settings'],
    passes: { files: { read: ['./public'] }, settings: { env: ['THEME'] } },
  });

  const [narrow] = await Promise.all([probe(fresh), learn(stored, ['app.js'], env)]);
  assert.deepEqual(narrow, ['files page', 'settings dark']);
  assert.deepEqual(await probe(stored), [...before, ...narrow].sort());
  const remedy = denialsIn(fresh).find(({ via, resource }) => via === 'files' && resource === 'THEME').remedy;
  assert.match(
    remedy,
    /"env": \["THEME"\], "dependencies": \["files"\], "passes": \{ "files": \{ "env": \["THEME"\] \} \}/,
  );
});

test('a helper that looks something up once holds that grant itself, so the order of loading does not matter', async () => {
  const files = {
    'data/libc.txt': 'glibc',
    'queue/settings.txt': '',
    'node_modules/files/index.js': HELPER,
    'node_modules/detect/package.json': dependingOn('files'),
    'node_modules/detect/index.js': `let known;
      module.exports = () => (known ??= [require('files').read(require('path').join('data', 'libc.txt')),
        process.env.LIBC_FAMILY, require('os').release(), process.hrtime()]);`,
    'node_modules/queue/package.json': dependingOn('detect', 'files'),
    'node_modules/queue/index.js': "require('detect')(); require('files').read('queue/settings.txt');",
    'node_modules/images/package.json': dependingOn('detect'),
    'node_modules/images/index.js': "require('detect')();",
    'one.js': "require('queue'); require('images'); console.log(1);",
    'other.js': "require('images'); require('queue'); console.log(1);",
  };
  const [one, other] = [project(files), project(files)];
  await Promise.all([learn(one, ['one.js']), learn(other, ['other.js'])]);
  assert.equal(policyText(one), policyText(other));
  assert.deepEqual(Object.keys(learned(one)), ['detect', 'queue']);
  await runApp(one, [], { entry: 'other.js', env: { LIBC_FAMILY: 'musl' } });
  assert.deepEqual(denialsIn(one), []);
});

test('loader is learned for a package and marked, and never for code with no owner', async () => {
  const hook = "require('module')._extensions['.txt'] = () => {};";
  const cwd = project({
    'node_modules/hooks/index.js': "require('module').registerHooks({});",
    'node_modules/plain/index.js': "module.require('util');",
    'app.js': `require('plain'); require('hooks'); new Function('require', ${JSON.stringify(hook)})(require);`,
  });
  const { stderr } = await learn(cwd);
  assert.match(stderr, /REVIEW: hooks gets loader/);
  assert.match(stderr, /Not granted: code with no owner needs loader/);
  assert.equal(learned(cwd).hooks.loader, true);
  assert.doesNotMatch(policyText(cwd), /unowned|plain/);
});

test('passes to a package that does not inherit is a mistake in the file', async () => {
  const cwd = project({ 'a.json': policy({ site: { dependencies: [], passes: { files: { read: true } } } }) });
  const { code, stderr } = await stanchion(['diff', 'a.json', 'a.json'], { cwd });
  assert.equal(code, 2);
  assert.match(stderr, /site passes grants to "files", which does not inherit\. Add it to "dependencies"/);
});

test('over any series of runs, an heir holds just what it had and what it used, and diff shows each gain', () => {
  let seed = 17;
  const random = (below) => (seed = (seed * 48_271) % 2_147_483_647) % below;
  const some = (list, oneIn) => list.filter(() => random(oneIn) === 0);
  const HEIRS = ['a', 'b', 'c', 'd', 'e'];
  const ENTRIES = Object.entries({ read: ['./x', './x/y', './z', true], env: ['A', 'B'], eval: [true] }).flatMap(
    ([key, entries]) => entries.map((entry) => ({ key, entry })),
  );
  const has = (table, { key, entry }) => entriesOf(table[key]).some((wide) => covers(key, wide, entry));
  const holds = (grants, heir, item) =>
    (grants.dependencies ?? HEIRS).includes(heir) && has(grants, item) && has(passedTo(heir, grants), item);
  const grantsIn = (config) => config.permissions.packages.get('site');

  for (let series = 0; series < 50; series++) {
    const stored = [{}, { read: ['./z'] }, { env: ['A'], read: ['./x/y'], dependencies: some(HEIRS, 1 + random(2)) }];
    let text = JSON.stringify(policy({ site: stored[random(3)] }), null, random(2) * 2);
    for (let run = 0; run < 4; run++) {
      const before = parseConfig(text, 'stanchion.json');
      const used = new Map(some(HEIRS, 3).map((heir) => [heir, [ENTRIES[random(7)], ...some(ENTRIES, 9)]]));
      const gained = [...some(ENTRIES, 9), ...[...used.values()].flat()].filter((item) => !has(grantsIn(before), item));
      const own = gained.map((item) => ({ holder: ['packages', 'site'], ...item }));
      text = addToPolicy(text, [...own, ...passOn('site', grantsIn(before), gained, used, () => HEIRS)]);
      const after = parseConfig(text, 'stanchion.json');
      const shown = diffPolicies(before, after).filter(({ isGain }) => isGain);
      for (const heir of HEIRS) {
        for (const item of ENTRIES) {
          const had = holds(grantsIn(before), heir, item);
          const uses = (used.get(heir) ?? []).some(
            ({ key, entry }) => key === item.key && covers(key, entry, item.entry),
          );
          assert.equal(holds(grantsIn(after), heir, item), had || uses, `${heir} ${item.key} ${item.entry} in ${text}`);
          const isShown = shown.some(
            ({ holder }) => holder === heir || (holder === 'site' && !has(grantsIn(before), item)),
          );
          assert.ok(had || !uses || isShown, text);
        }
      }
      assert.deepEqual(
        passOn('site', grantsIn(after), [], used, () => HEIRS),
        [],
        text,
      );
    }
  }
});
