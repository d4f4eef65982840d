// Injected code goes after Stanchion's own files, which hold the unguarded built-ins, and after the app's.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { node } from '../support/child.mjs';
import { packageRoot, project } from '../support/project.mjs';
import { policy } from './support.mjs';

const DIST = JSON.stringify(path.join(packageRoot, 'dist'));
const FILE = `${DIST} + '/host/wrap.js'`;
const MODULE = 'process.mainModule.constructor';

/** Each gives the exports of the file that has `unguarded`. */
const ROUTES = {
  require: `process.mainModule.require(${FILE})`,
  cache: `${MODULE}._cache[${FILE}].exports`,
  ownParent: `${MODULE}.createRequire(${DIST} + '/index.js')('./host/wrap.js')`,
  entryModule: `${MODULE}._cache[${DIST} + '/index.js'].require('./host/wrap.js')`,
  family: `(() => {
    const seen = new Set([process.mainModule, ...Object.values(${MODULE}._cache)]);
    for (const module of seen) for (const kin of [module.parent, ...module.children]) if (kin) seen.add(kin);
    return [...seen].find((module) => module.exports?.unguarded).exports;
  })()`,
  ownLoader: `process.mainModule.require(${DIST} + '/host/own-modules.js').loadOwnModule(${FILE})`,
  dynamicImport: `import(${FILE})`,
};

const files = {
  'stanchion.json': policy({ templates: { eval: true } }),
  'node_modules/templates/index.js': "exports.run = (text) => new Function('return ' + text)();",
  'routes.json': ROUTES,
  'app.js': `(async () => {
    require('stanchion');
    const got = [];
    for (const [name, text] of Object.entries(require('./routes.json'))) {
      try {
        const { unguarded } = await require('templates').run(text);
        if (typeof unguarded === 'function') got.push(name);
      } catch {}
    }
    console.log(JSON.stringify(got));
  })();`,
};

const STARTS = {
  'the preload': ['--require', 'stanchion/register'],
  'the command': [path.join(packageRoot, 'dist/cli/main.js'), 'run'],
  'the library and then the preload': ['--require', 'stanchion', '--require', 'stanchion/register'],
};

for (const [name, start] of Object.entries(STARTS)) {
  test(`after ${name}, injected code reaches none of Stanchion's private files`, async () => {
    const cwd = project(files);
    const [audited, enforced] = await Promise.all(
      ['audit', 'enforce'].map((mode) => node([...start, 'app.js'], { cwd, env: { STANCHION_MODE: mode } })),
    );
    assert.deepEqual(JSON.parse(audited.stdout), Object.keys(ROUTES), audited.stderr);
    assert.deepEqual(JSON.parse(enforced.stdout), [], enforced.stderr);
    assert.match(enforced.stderr, /private to Stanchion/);
  });

  test(`after ${name}, every exported path loads, and there is one of each class`, async () => {
    const cwd = project({
      ...files,
      'node_modules/library/index.js': 'exports.answer = 42;',
      'app.mjs': `import { createRequire } from 'node:module';
        import { TimeoutError, runWithTimeout, safeImport, safeRequire } from 'stanchion';
        const require = createRequire(import.meta.url);
        for (const name of Object.keys(require('stanchion/package.json').exports)) {
          if (!name.endsWith('.json')) require('stanchion' + name.slice(1)), await import('stanchion' + name.slice(1));
        }
        delete require.cache[require.resolve('stanchion')];
        try {
          runWithTimeout(() => { for (let step = 0; step < 1e11; step++); }, 20);
        } catch (error) {
          console.log(error instanceof TimeoutError, error instanceof require('stanchion').TimeoutError);
        }
        console.log(safeRequire('library').answer, (await safeImport('library')).answer);`,
    });
    const { stdout, stderr } = await node([...start, 'app.mjs'], { cwd });
    assert.equal(stdout, 'true true\n42 42\n', stderr);
  });
}

/** Each gives the contents of the JSON file FILE. */
const LOADS = {
  ownParent: `${MODULE}.createRequire(${DIST} + '/index.js')(FILE)`,
  noParent: `${MODULE}._load('./' + FILE.split('/').pop())`,
  madeUpSearchPath: `${MODULE}._load(FILE.split('/').pop(), { paths: [process.cwd()], filename: process.argv[1] })`,
  deferred: `Promise.resolve(FILE).then(${MODULE}._load)`,
  deferredWithBlankParent: `Promise.resolve(FILE).then(process.mainModule.require.bind(new ${MODULE}('blank')))`,
  asEntry: `Promise.resolve(FILE).then(${MODULE}.runMain).then(() => process.mainModule.exports)`,
};

test("injected code cannot have the module loader read the app's files", async () => {
  const cwd = project({
    ...files,
    ...Object.fromEntries(Object.keys(LOADS).map((name) => [`${name}.json`, '"dummy"'])),
    'loads.json': LOADS,
    'app.js': `setImmediate(async () => {
      for (const [name, text] of Object.entries(require('./loads.json'))) {
        try {
          console.log(await require('templates').run(text.replaceAll('FILE', JSON.stringify(__dirname + '/' + name + '.json'))));
        } catch ({ code }) {
          console.log(code);
        }
      }
    });`,
  });
  const count = Object.keys(LOADS).length;
  assert.equal((await node(['app.js'], { cwd })).stdout, 'dummy\n'.repeat(count));
  assert.equal((await node([...STARTS['the command'], 'app.js'], { cwd })).stdout, 'EACCES\n'.repeat(count));
});
