import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { cli } from '../support/child.mjs';
import { notApplicable } from '../support/needs.mjs';
import { project } from '../support/project.mjs';
import { HELPERS, fixture, node, packages, said, serve } from './support.mjs';

/** Runs the same folder with and without Stanchion. */
async function both(files, nodeFlags = [], env = () => ({})) {
  const cwd = project(files, { packages });
  const args = [...nodeFlags, Object.keys(files)[0]];
  const [plain, guarded] = await Promise.all([
    node(args, { cwd, env: env('plain') }),
    node([cli, 'run', '--timeout', '20s', ...args], { cwd, env: env('guarded') }),
  ]);
  assert.deepEqual([plain.code, guarded.code], [0, 0], plain.stderr + guarded.stderr);
  return { plain, guarded, cwd };
}

async function assertSameOutput(files, nodeFlags) {
  const { plain, guarded } = await both(files, nodeFlags);
  assert.ok(plain.stdout.length > 20);
  assert.equal(guarded.stdout, plain.stdout);
  assert.equal(guarded.stderr, plain.stderr);
  return plain.stdout;
}

const POSITIONS = fs.readFileSync(fixture('positions.cjs'), 'utf8');

test('stack positions, call sites and function text match plain Node in CommonJS', () =>
  assertSameOutput({ 'app.cjs': POSITIONS }));

test('they match in an ES module with a BOM and CRLF', () =>
  assertSameOutput({ 'app.mjs': `\ufeff${POSITIONS.replaceAll('\n', '\r\n')}` }));

test('the code was in fact rewritten', async () => {
  const source = `const { Session } = require('inspector'); globalThis.probe = () => { for (;;); };
    const session = new Session(); session.connect();
    session.post('Runtime.evaluate', { expression: 'probe' }, (error, { result }) => say(result.description));`;
  assert.match((await said(source))[0], /stanchion/);
});

test('source maps of minified code lead to the same places', async () => {
  const { transformSync } = createRequire(`${packages}/`)('esbuild');
  const original = `function outer(items: number[]) {\n  for (const item of items) {\n    while (item) inner(item);\n  }\n}
async function other() { for (;;); }\nfunction inner(item: number) {\n  do {\n    throw new Error('item ' + item);\n  } while (item);\n}
setTimeout(() => { try { outer([1]); } catch (error) { console.log(error.stack, other.length); } });`;
  const { code } = transformSync(original, { loader: 'ts', minify: true, sourcemap: 'inline', sourcefile: 'app.ts' });
  assert.match(await assertSameOutput({ 'app.cjs': code }, ['--enable-source-maps']), /app\.ts:9:11/);
});

test('coverage matches plain Node, and the weaker cover is announced', async () => {
  const source = 'function sum(n) { let total = 0; for (; n; n--) if (n > 9) total++; return total; }\nsum(3);';
  const { cwd, guarded } = await both({ 'app.cjs': source }, [], (name) => ({ NODE_V8_COVERAGE: `coverage-${name}` }));
  const [expected, actual] = ['plain', 'guarded'].map((name) => {
    const [file] = fs.readdirSync(`${cwd}/coverage-${name}`);
    const { result } = JSON.parse(fs.readFileSync(`${cwd}/coverage-${name}/${file}`));
    return result.find(({ url }) => url.endsWith('/app.cjs')).functions;
  });
  assert.deepEqual(actual, expected);
  assert.match(guarded.stderr, /not rewritten while coverage is collected/);
});

test('source that does not parse gets the error it would on plain Node', () =>
  assertSameOutput({
    'app.cjs': `for (const load of [() => require('./broken.cjs'), () => eval('for (;;) {'), () => eval('for(;;);' + '('.repeat(3e5))])
      try { load(); } catch (error) { console.log(error.stack.split('\\n    at ')[0]); }`,
    'broken.cjs': 'for (;;) { let x = ) }',
  }));

const TYPED_LOOP = `export function endless(marks: string[]): void {\n  const keep: { mark: string } = { mark: 'ran' };\n  try {\n    for (;;);\n  } finally {\n    marks.push(keep.mark);\n  }\n}`;
const callEndless = (file) => `import { endless } from './${file}';
  setTimeout(() => {
    const marks: string[] = [];
    try { endless(marks); } catch (error: any) {
      console.log(JSON.stringify([marks, /endless .*:(\\d+):/.exec(error.stack)![1], String(endless).includes('stanchion')]));
    }
  });`;

for (const extension of ['mts', 'cts']) {
  test(`it works beside tsx in .${extension} files`, async () => {
    const files = { [`app.${extension}`]: callEndless(`loop.${extension}`), [`loop.${extension}`]: TYPED_LOOP };
    assert.deepEqual(await said(files, { flags: ['--timeout', '100ms', '--import', 'tsx'] }), [[['ran'], '4', false]]);
  });
}

const stripsTypes = notApplicable(process.features.typescript !== 'strip', 'this Node does not strip types.');

test('it works with Node’s own type stripping', stripsTypes, async () => {
  assert.deepEqual(await said({ 'app.mts': callEndless('loop.mts'), 'loop.mts': TYPED_LOOP }), [[['ran'], '4', false]]);
});

test('it works beside OpenTelemetry’s loader', async () => {
  const results = await said(
    {
      'app.mjs': `import { endless, patched } from 'looping'; ${HELPERS}
        setTimeout(() => { const marks = []; say([patched, outcome(() => endless(marks)), marks]); });`,
      'node_modules/looping/package.json': { name: 'looping', version: '1.0.0', type: 'module', main: 'index.js' },
      'node_modules/looping/index.js': `export let patched = false;
        export function endless(marks) { const keep = { mark: 'ran' }; try { for (;;); } finally { marks.push(keep.mark); } }`,
      'telemetry.mjs': `import { register } from 'node:module';
        import { InstrumentationBase, InstrumentationNodeModuleDefinition } from '@opentelemetry/instrumentation';
        register('@opentelemetry/instrumentation/hook.mjs', import.meta.url);
        new (class extends InstrumentationBase {
          init() { return new InstrumentationNodeModuleDefinition('looping', ['*'], (exports) => ((exports.patched = true), exports)); }
        })('test', '1.0.0', {});`,
    },
    { flags: ['--timeout', '100ms', '--import', './telemetry.mjs'] },
  );
  assert.deepEqual(results, [[true, 'TimeoutError', ['ran']]]);
});

test('cluster workers are protected', async (t) => {
  const server = await serve(
    t,
    `const cluster = require('cluster');
    if (cluster.isPrimary) cluster.fork().on('listening', ({ port }) => console.log('port', port));
    else require('http').createServer((req, res) => res.end(String(req.url === '/stall' && redos()))).listen(0, '127.0.0.1');`,
    { flags: ['--timeout', '150ms'] },
  );
  assert.deepEqual([(await server.get('/stall')).status, (await server.get('/')).status], [503, 200]);
});
