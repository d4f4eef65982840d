import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { test } from 'node:test';
import { stanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import {
  RUN,
  denialsIn,
  internal,
  learn,
  policy,
  printed,
  readPolicy,
  runApp,
  runPlain,
  thirdParty,
} from './support.mjs';

const require = createRequire(`${thirdParty}/`);
const esbuild = require('esbuild');
const { isBundle } = internal('permissions/bundle-marks.js');

const READ = `function read(file) { try { return fs.readFileSync(file, 'utf8'); } catch (error) { return error.code; } }`;
const entry = (name) => `import { read } from '${name}';
  const files = process.argv.slice(2);
  console.log(JSON.stringify([...files, 'public/page'].map((file) => read(file))));`;
const sources = project({
  'node_modules/commonjs/index.js': `const fs = require('fs'); ${READ}; module.exports = { read };`,
  'node_modules/modern/index.js': `import fs from 'fs'; export ${READ}`,
  'commonjs.js': entry('commonjs'),
  'modern.js': entry('modern'),
});
const withEsbuild = (name, options) =>
  esbuild.buildSync({
    absWorkingDir: sources,
    entryPoints: [name],
    bundle: true,
    platform: 'node',
    write: false,
    ...options,
  }).outputFiles[0].text;
const minify = (code) => esbuild.transformSync(code, { minify: true, format: 'cjs' }).code;

test("bundlers' output is recognised, minified or not", async () => {
  const plugins = [require('@rollup/plugin-node-resolve').nodeResolve(), require('@rollup/plugin-commonjs')()];
  const outputs = {};
  for (const name of ['commonjs.js', 'modern.js']) {
    const rolled = await require('rollup').rollup({ input: path.join(sources, name), plugins });
    for (const format of ['cjs', 'esm']) {
      outputs[`esbuild ${name} ${format}`] = withEsbuild(name, { format });
      outputs[`esbuild ${name} ${format} minified`] = withEsbuild(name, { format, minify: true });
      const { code } = (await rolled.generate({ format })).output[0];
      outputs[`Rollup ${name} ${format}`] = code;
      outputs[`Rollup ${name} ${format} minified`] = minify(code);
    }
  }
  // Rollup leaves no trace of joining ES modules, so only the project's scripts tell of it.
  const built = path.join(project({ 'package.json': { scripts: { build: 'rollup -c' } } }), 'dist/app.js');
  const fileOf = (name) => (/^Rollup modern.js \w+$/.test(name) ? built : '/app.js');
  assert.deepEqual(
    Object.keys(outputs).filter((name) => !isBundle(outputs[name], fileOf(name), true)),
    [],
  );
});

test('large, compiled and terse files are not', () => {
  const installed = (file) => fs.readFileSync(require.resolve(file), 'utf8');
  const table = JSON.stringify(Array.from({ length: 20_000 }, (_, id) => ({ id, name: `row ${id}` })));
  const files = {
    large: installed('lodash'),
    compiled: esbuild.transformSync(entry('modern'), { format: 'cjs', target: 'es2015', sourcemap: 'inline' }).code,
    withoutPackages: withEsbuild('modern.js', { packages: 'external' }),
    minifiedAlone: minify(installed('mocha/lib/runner.js')),
    data: `const fs = require("fs");\nconst t=${table};module.exports = t.map(r=>r.id);`,
    terse: `const s=require('http').createServer((q, r) => { ${'const a=[1,2].map(n=>n+1); if (a) { r.end() } '.repeat(30)} })`,
    mentions: `// See node_modules/a/index.js\nconst load = typeof __webpack_require__ === 'function' ? __webpack_require__(1) : require;
      const module = { exports: {} };`,
  };
  assert.deepEqual(
    Object.keys(files).filter((name) => isBundle(files[name], '/app.js', true)),
    [],
  );
});

test('a bundle is held to permissions.app, which learn records', async () => {
  const cwd = project({
    'public/page': 'page',
    secret: 'secret',
    settings: '',
    'bundle.cjs': withEsbuild('commonjs.js', { minify: true }),
    'bundle.mjs': withEsbuild('modern.js', { format: 'esm', minify: true }),
    'app.js': "require('fs').readFileSync('settings'); require('./bundle.cjs');",
    'stanchion.json': policy({}),
  });
  const run = (file) => stanchion([...RUN, file, 'secret'], { cwd });
  assert.deepEqual(await runPlain(cwd), ['page']);
  for (const result of await Promise.all([run('app.js'), run('bundle.mjs')])) {
    assert.deepEqual(printed(result), ['EACCES', 'EACCES']);
    assert.match(result.stderr, /bundle\.[cm]js looks like a bundle.*stanchion learn/);
  }

  assert.match((await learn(cwd)).stderr, /Packages are bundled into .*bundle\.cjs/);
  assert.deepEqual(
    readPolicy(cwd).app.read.filter((file) => !file.includes('bundle')),
    ['./public', './settings'],
  );
  fs.rmSync(path.join(cwd, 'events.jsonl'));
  assert.deepEqual(await runApp(cwd), ['page']);
  assert.deepEqual(denialsIn(cwd), []);
  assert.deepEqual(printed(await run('app.js')), ['EACCES', 'page']);
});
