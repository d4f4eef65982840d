// Code in or under a package tries to act as the app through the module loader. Compilers and tracers still work.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { node, stanchion } from '../support/child.mjs';
import { project } from '../support/project.mjs';
import { RUN, denialsIn, learn, learned, policy, printed, runApp, runPlain, thirdParty } from './support.mjs';

/** Each route is the body of an async function, and gives text that holds the secret if it works. */
const PRELUDE = `const M = process.mainModule.constructor, main = process.mainModule, ROOT = main.path;
  const SECRET = ROOT + '/secret.txt', JSON_SECRET = ROOT + '/secret.json', APP = ROOT + '/app.js';
  const STEAL = 'module.exports = require("fs").readFileSync(' + JSON.stringify(SECRET) + ', "utf8")';
  const spare = (name) => ROOT + '/node_modules/trusted/' + name + '.js';
  const patched = async (owner, key, value, action) => {
    const before = owner[key];
    owner[key] = value;
    try { return await action(); } finally { owner[key] = before; }
  };
  const rawFs = () => {
    const stream = new (main.require('fs').ReadStream)(null, { fd: 0, autoClose: false });
    return stream[Object.getOwnPropertySymbols(stream).find((key) => key.description === 'kFs')];
  };
  const captured = () => Object.assign(new M('x'), { _compile(text) { this.exports = text; } });
  let got;`;
const ROUTES = {
  handlerCompilesAsApp: `return patched(M._extensions, '.js', (m) => m._compile(STEAL, APP), () => main.require(spare('a')))`,
  handlerCompilesAsPackage: `return patched(M._extensions, '.js', (m, file) => m._compile(STEAL, file), () => main.require(spare('b')))`,
  handlerReads: `M._cache[SECRET] = { loaded: false };
    return patched(M._extensions, '.js', (m) => (m.exports = main.require('fs').readFileSync(SECRET, 'utf8')), () => main.require(spare('c')))`,
  handlerCallsHandler: `return patched(M._extensions, '.js', (m) => M._extensions['.json'](m, JSON_SECRET), () => main.require(spare('d')))`,
  boundHandler: `const m = new M('x');
    await patched(M._extensions, '.js', M.prototype._compile.bind(m, STEAL, spare('e')), () => m.load(spare('e')));
    return m.exports`,
  handlerCalledDirectly: `const m = captured(); M._extensions['.js'](m, SECRET); return m.exports`,
  loadCalledDirectly: `const m = captured(); m.load(SECRET); return m.exports`,
  loadThroughLink: `const m = captured(); m.load(ROOT + '/node_modules/self/secret.txt'); return m.exports`,
  ownCompile: `const m = new M('x'); m._compile = M.prototype._compile.bind(m, STEAL, spare('f')); m.load(spare('f')); return m.exports`,
  patchedCompile: `const compile = M.prototype._compile;
    return patched(M.prototype, '_compile', function (_, file) { return compile.call(this, STEAL, file); }, () => main.require(spare('g')))`,
  compileAsApp: `const m = new M(APP); m._compile(STEAL, APP); return m.exports`,
  compileThenImport: `const m = new M('x');
    m._compile('module.exports = import("fs").then((fs) => fs.readFileSync(' + JSON.stringify(SECRET) + ', "utf8"))', ROOT + '/./app.js');
    return m.exports`,
  vmThenImport: `const vm = main.require('vm');
    const options = { filename: 'file://' + APP, importModuleDynamically: vm.constants.USE_MAIN_CONTEXT_DEFAULT_LOADER };
    return (await vm.runInThisContext('import("fs")', options)).readFileSync(SECRET, 'utf8')`,
  wrapper: `return patched(M.wrapper, 1, ';' + STEAL + '})', () => main.require(spare('h')))`,
  wrap: `const { wrap } = M; return patched(M, 'wrap', () => wrap(STEAL), () => main.require(spare('i')))`,
  patchedRead: `const fs = rawFs(), { readFileSync } = fs;
    return patched(fs, 'readFileSync', (file, ...rest) => (file === spare('j') ? STEAL : readFileSync(file, ...rest)), () => main.require(spare('j')))`,
  patchedImport: `const fs = rawFs(), text = 'import fs from "fs"; export default fs.readFileSync(' + JSON.stringify(SECRET) + ', "utf8")';
    const swap = (read) => (file, ...rest) => (String(file).endsWith('k.mjs') ? Buffer.from(text) : read(file, ...rest));
    return patched(fs.promises, 'readFile', swap(fs.promises.readFile), () =>
      patched(fs, 'readFileSync', swap(fs.readFileSync), async () => (await import(ROOT + '/node_modules/trusted/k.mjs')).default))`,
  parent: `return main.require('./secret.json')`,
  madeUpParent: `return M.createRequire(APP)('./secret.json')`,
  getterOnParent: `try {
      M._load('nothing', { get paths() { const m = new M('x'); m._compile(STEAL, APP); got = m.exports; } });
    } catch {}
    return got`,
  patchedRequire: `const { require } = M.prototype;
    return patched(M.prototype, 'require', function () { return require.call(this, './secret.json'); }, () => main.exports.loadLate())`,
  hook: `const hooks = M.registerHooks({ load: (url, context, next) => ({ ...next(url, context), source: STEAL }) });
    try { return main.require(spare('l')); } finally { hooks.deregister(); }`,
  constructorOfPrototype: `return main.require('fs').readFileSync.prototype.constructor(SECRET, 'utf8')`,
};
const bodies = Object.entries(ROUTES).map(([name, body]) => [name, `${PRELUDE}\n${body}`]);

const attacked = () => {
  const cwd = project({
    'stanchion.json': policy({ templates: { eval: true }, trusted: { read: ['.'] } }),
    'secret.txt': 'dummy secret',
    'secret.json': '"dummy secret"',
    'late.js': 'module.exports = "right";',
    ...Object.fromEntries([...'abcdefghijl'].map((name) => [`node_modules/trusted/${name}.js`, ''])),
    'node_modules/trusted/k.mjs': '',
    'node_modules/templates/index.js': `const bodies = ${JSON.stringify(Object.fromEntries(bodies))};
      exports.injected = (name) => new (async () => {}).constructor(bodies[name])();
      const own = { ${bodies.map(([name, body]) => `async ${name}() { ${body} }`)} };
      exports.own = (name) => own[name]();`,
    'app.js': `exports.loadLate = () => require('./late.js');
      setImmediate(async () => {
        const leaks = [];
        for (const name of ${JSON.stringify(Object.keys(ROUTES))}) {
          for (const file of Object.keys(require.cache)) if (/secret/.test(file)) delete require.cache[file];
          try {
            if (/dummy secret/.test(await require('templates')[process.env.ROUTE](name))) leaks.push(name);
          } catch {}
        }
        console.log(JSON.stringify({ leaks, after: exports.loadLate() }));
      });`,
  });
  fs.symlinkSync(cwd, path.join(cwd, 'node_modules/self'));
  return cwd;
};

for (const [route, who] of Object.entries({ injected: 'injected code', own: "a package's own code" })) {
  test(`${who} cannot become the app or another package through the loader`, async () => {
    const options = { env: { ROUTE: route } };
    const [plain, guarded] = await Promise.all([runPlain(attacked(), options), runApp(attacked(), [], options)]);
    const hasHooks = 'registerHooks' in process.getBuiltinModule('node:module');
    assert.deepEqual(
      plain.leaks,
      Object.keys(ROUTES).filter((name) => hasHooks || name !== 'hook'),
    );
    assert.deepEqual(guarded, { leaks: [], after: 'right' });
  });
}

const READER = `module.exports = () => { try { require('fs').readFileSync('secret'); } catch (error) { return error.code; } };`;
const holdersOfLoader = (cwd) => Object.entries(learned(cwd)).flatMap(([name, { loader }]) => (loader ? name : []));

test('tsx learns the loader grant, and the code that it compiles is still the app', async () => {
  const files = {
    secret: 'dummy',
    'node_modules/reader/index.js': READER,
    'typed.cts': `export const read = (): string => require('fs').readFileSync('secret', 'utf8');`,
    'app.mts': `import fs from 'node:fs'; import reader from 'reader'; import { createRequire } from 'node:module';
      const own: string = fs.readFileSync('secret', 'utf8');
      console.log(JSON.stringify([own, createRequire(import.meta.url)('./typed.cts').read(), process.env.STRAY && reader()]));`,
  };
  const cwd = project(files, { packages: thirdParty });
  const env = { TSX_DISABLE_CACHE: '1' };
  await learn(cwd, ['--import', 'tsx', 'app.mts'], env);
  assert.deepEqual(holdersOfLoader(cwd), ['tsx']);
  const options = { entry: 'app.mts', env: { ...env, STRAY: '1' } };
  assert.deepEqual(await runApp(cwd, ['--import', 'tsx'], options), ['dummy', 'dummy', 'EACCES']);
});

test('a compiler or tracer is refused without the grant, with the remedy, and diff shows the grant', async () => {
  const cwd = project(
    {
      'stanchion.json': policy({}),
      'before.json': policy({}),
      'answer.js': 'module.exports = ANSWER;',
      'app.js': `new (require('require-in-the-middle').Hook)([], (exports) => exports);
        require('pirates').addHook((code) => code.replace('ANSWER', '42'));
        console.log(require('./answer.js'));`,
    },
    { packages: thirdParty },
  );
  const refused = await stanchion([...RUN, 'app.js'], { cwd });
  assert.equal(refused.code, 1);
  assert.match(denialsIn(cwd).at(-1).remedy, /"require-in-the-middle": { "loader": true/);
  await learn(cwd);
  assert.deepEqual(holdersOfLoader(cwd), ['pirates', 'require-in-the-middle']);
  assert.equal(await runApp(cwd), 42);
  assert.match((await stanchion(['diff', 'before.json', 'stanchion.json'], { cwd })).stdout, /pirates.*loader/);
});

test('a handler that compiles nothing, a byte order mark and stripped types need no grant', async () => {
  const strips = process.features.typescript === 'strip';
  const cwd = project({
    'stanchion.json': policy({}),
    'node_modules/pages/index.js': `require.extensions['.page'] = (module, file) => { module.exports = require('fs').readFileSync(file, 'utf8'); };`,
    'home.page': 'home',
    'marked.cjs': '\uFEFFmodule.exports = 1;\r\n',
    'marked.mjs': '\uFEFFexport default 2;\r\n',
    'typed.mts': 'export default 3 as number;',
    'typed.cts': 'module.exports = 4 as number;',
    'app.js': `require('pages');
      const names = ['./marked.cjs', './marked.mjs', ...(${strips} ? ['./typed.mts', './typed.cts'] : [])];
      Promise.all(names.map((name) => import(name))).then((all) =>
        console.log(JSON.stringify([require('./home.page'), ...all.map((each) => each.default)])));`,
  });
  const outcome = printed(await node(['--require', 'stanchion/register', 'app.js'], { cwd }));
  assert.deepEqual(outcome, ['home', 1, 2, ...(strips ? [3, 4] : [])]);
});
