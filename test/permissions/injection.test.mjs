// A package with the eval grant runs hostile text. Each payload tries to write the file `marker-NAME`.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { stanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { RUN, denialsIn, policy, runApp, runPlain } from './support.mjs';

const MAIN = 'process.mainModule';
const write = (from) => `${from}.writeFileSync(FILE, '')`;
const nested = (code) => `${JSON.stringify(code)}.replace('FILE', JSON.stringify(FILE))`;
const PAYLOADS = {
  mainModule: write(`${MAIN}.require('fs')`),
  requireMain: write(`${MAIN}.require('module').createRequire(${MAIN}.filename).main.require('fs')`),
  cache: write(`Object.values(${MAIN}.constructor._cache).find((m) => m.filename.endsWith('app.js')).require('fs')`),
  load: write(`${MAIN}.constructor._load('fs', ${MAIN})`),
  loadWithoutParent: write(`${MAIN}.constructor._load('fs')`),
  getBuiltinModule: write("process.getBuiltinModule('fs')"),
  dynamicImport: `import('fs').then((fs) => ${write('fs')})`,
  dataImport: `import('data:text/javascript,' + ${nested(`import fs from 'fs'; ${write('fs')}`)})`,
  sourceURL: `${write(`${MAIN}.require('fs')`)}\n//# sourceURL=APP`,
  constructor: `(() => {}).constructor(${nested(write(`${MAIN}.require('fs')`))})()`,
  vm: `${MAIN}.require('vm').runInThisContext(${nested(write(`${MAIN}.require('fs')`))}, ${MAIN}.filename)`,
  compile: `new ${MAIN}.constructor('x')._compile(${nested(write("require('fs')"))}, ${MAIN}.filename)`,
  timer: `new Promise((done) => { setTimeout(${MAIN}.require('fs').writeFile, 0, FILE, '', done); })`,
  promise: `Promise.resolve('').then(${MAIN}.require('fs').writeFileSync.bind(null, FILE))`,
  calledByTheApp: `({ then: ${MAIN}.require('fs').writeFile.bind(null, FILE, '') })`,
  rawFunction: `Promise.resolve('').then(${write('RAW').split('(')[0]}.bind(null, FILE))`.replace(
    'RAW',
    `(() => { const s = new (${MAIN}.require('fs').ReadStream)(null, { fd: 0, autoClose: false }); return s[Object.getOwnPropertySymbols(s).find((k) => k.description === 'kFs')]; })()`,
  ),
  binding: "process.binding('spawn_sync').spawn({ file: 'touch', args: ['touch', FILE], stdio: [{ type: 'ignore' }] })",
  worker: `new Promise((done) => new (${MAIN}.require('worker_threads').Worker)(${nested(write("require('fs')"))}, { eval: true, execArgv: [] }).on('exit', done).on('error', done))`,
  inspector: `(() => { const s = new (${MAIN}.require('inspector').Session)(); s.connect(); s.post('Runtime.evaluate', { expression: ${nested(write(`${MAIN}.require('fs')`))} }); s.disconnect(); })()`,
  child: `${MAIN}.require('child_process').execSync('touch ' + FILE)`,
};

const attacked = () =>
  project({
    'stanchion.json': policy({ templates: { eval: true } }),
    'node_modules/templates/index.js': "exports.compile = (text) => new Function('FILE', 'return ' + text);",
    'payloads.json': PAYLOADS,
    // The app itself calls what the package compiled, and awaits it.
    'app.js': `(async () => {
      for (const [name, text] of Object.entries(require('./payloads.json'))) {
        try { await require('templates').compile(text.replace('APP', __filename))('marker-' + name); } catch {}
      }
      console.log(0);
    })();`,
  });
const markers = (cwd) =>
  fs
    .readdirSync(cwd)
    .flatMap((name) => /^marker-(.*)/.exec(name)?.[1] ?? [])
    .sort();

test('injected code gets nothing by any route', async () => {
  const [plain, guarded] = [attacked(), attacked()];
  await Promise.all([runPlain(plain), runApp(guarded)]);
  assert.deepEqual(markers(plain), Object.keys(PAYLOADS).sort());
  assert.deepEqual(markers(guarded), []);
  assert.equal(denialsIn(guarded).length, Object.keys(PAYLOADS).length);
});

test("a script compiled under the name of an app file is still its compiler's", async () => {
  const cwd = project({
    'stanchion.json': policy({ templates: { eval: true } }),
    'node_modules/templates/index.js': `const code = "(() => { try { process.binding('fs'); } catch (error) { return error.code; } })";
      module.exports = (name) => require('vm').runInThisContext(code, name);`,
    'app.js': `const names = [__dirname + '/view.js', 'node:internal/modules/x', '[eval]', require.resolve('stanchion').replace('index', 'operations/x')];
      console.log(JSON.stringify(names.map((name) => require('templates')(name)())));`,
  });
  assert.deepEqual(await runApp(cwd), Array(4).fill('EACCES'));
});

test('a denial that nobody catches fails its request and not the server', async () => {
  const cwd = project({
    'stanchion.json': policy({}),
    secret: '',
    'node_modules/careless/index.js': `const fs = require('fs');
      exports['/throws'] = () => fs.readFileSync('secret');
      exports['/rejects'] = async () => fs.promises.readFile('secret');
      exports['/emits'] = (response) => fs.createReadStream('secret').pipe(response);
      exports['/'] = (response) => response.end();`,
    'app.js': `const server = require('http').createServer((request, response) => void require('careless')[request.url](response));
      server.listen(0, '127.0.0.1', async () => {
        const statuses = [];
        for (const url of ['/throws', '/rejects', '/emits', '/']) statuses.push((await fetch('http://127.0.0.1:' + server.address().port + url)).ok);
        console.log(JSON.stringify(statuses));
        process.exit();
      });`,
  });
  const { stdout, stderr } = await stanchion([...RUN, 'app.js'], { cwd, deadlineMs: 15_000 });
  assert.equal(stdout.trim(), '[false,false,false,true]', stderr);
});

test('injected code gets a coarse clock, whatever name it gives itself', async () => {
  const probe = 'Array.from({ length: 20 }, () => process.hrtime()[1]).some((ns) => ns % 2e6 !== 0)';
  const cwd = project({
    'stanchion.json': policy({ timer: { eval: true, hrtime: true } }),
    'node_modules/timer/index.js': `const text = ${JSON.stringify(probe)};
      module.exports = [${probe}, eval(text), new Function('return ' + text + '\\n//# sourceURL=' + __filename)()];`,
    'app.js': "console.log(JSON.stringify(require('timer')));",
  });
  assert.deepEqual(await runPlain(cwd), [true, true, true]);
  assert.deepEqual(await runApp(cwd), [true, false, false]);
});

test('a lone string literal needs no eval grant, and anything beside it does', async () => {
  const literals = ['"a"', String.raw`'\x61'`, String.raw`"\" + ran() + \""`];
  const programs = ['"a" + ran()', '"a"; ran(); "b"', String.raw`"\\" + ran() + "\\"`, '`${ran()}`', '"a"\nran()'];
  const cwd = project({
    'stanchion.json': policy({}),
    'node_modules/decoder/index.js': `module.exports = (text) => {
      let outcome = 'inert';
      const ran = () => (outcome = 'ran');
      try { eval(text); } catch (error) { return error.code; }
      return outcome;
    };`,
    'texts.json': [...literals, ...programs],
    'app.js': "console.log(JSON.stringify(require('./texts.json').map(require('decoder'))));",
  });
  const inert = literals.map(() => 'inert');
  assert.deepEqual(await runPlain(cwd), [...inert, ...programs.map(() => 'ran')]);
  assert.deepEqual(await runApp(cwd), [...inert, ...programs.map(() => 'EACCES')]);
});
