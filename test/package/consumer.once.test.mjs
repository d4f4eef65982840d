import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { node } from '../support/child.mjs';
import { packageRoot, project } from '../support/project.mjs';

const checkout = path.resolve(import.meta.dirname, '../..');
const manifest = JSON.parse(fs.readFileSync(`${packageRoot}/package.json`));
const NAMES =
  'PermissionError Policy TimeoutError remainingTime revoke runWithTimeout safeImport safeRequire withoutTimeout';

test('import and require give the same objects', async () => {
  const source = `import * as imported from 'stanchion'; import { createRequire } from 'node:module';
    const required = createRequire(import.meta.url)('stanchion');
    console.log('${NAMES}'.split(' ').filter((name) => imported[name] && imported[name] === required[name]).join(' '));`;
  assert.equal((await node(['app.mjs'], { cwd: project({ 'app.mjs': source }) })).stdout.trim(), NAMES);
});

test('every file that the manifest exports is there', () => {
  const targets = Object.values(manifest.exports).flatMap((entry) =>
    typeof entry === 'string' ? entry : Object.values(entry),
  );
  assert.deepEqual(
    targets.filter((file) => !fs.existsSync(path.join(packageRoot, file))),
    [],
  );
});

test('a compiler that does not read `exports`, as with "module": "commonjs", finds the same types', () => {
  const typesOf = (entry) => (entry.types ?? entry.replace(/\.js$/, '.d.ts')).slice(2);
  const subpaths = Object.entries(manifest.exports).filter(([name]) => !/^\.$|register|json/.test(name));
  const expected = Object.fromEntries(subpaths.map(([name, entry]) => [name.slice(2), [typesOf(entry)]]));
  assert.deepEqual(manifest.typesVersions['*'], expected);
});

test('the types serve ES modules and CommonJS', async () => {
  const source = `import { TimeoutError, runWithTimeout } from 'stanchion';
    import { bcrypt } from 'stanchion/crypto';
    const hash: string = runWithTimeout(() => bcrypt.hashSync('secret'), 500);
    export const budget = (error: unknown): number => (error instanceof TimeoutError ? error.budgetMs : hash.length);
    // @ts-expect-error: a budget is a number
    runWithTimeout(() => 1, '1s');`;
  const compilerOptions = {
    module: 'node20',
    strict: true,
    noEmit: true,
    types: ['node'],
    typeRoots: [`${checkout}/node_modules/@types`],
  };
  const cwd = project({ 'app.mts': source, 'app.cts': source, 'tsconfig.json': { compilerOptions } });
  const { code, stdout } = await node([`${checkout}/node_modules/typescript/bin/tsc`], { cwd, deadlineMs: 90_000 });
  assert.deepEqual({ code, stdout }, { code: 0, stdout: '' });
});

test(
  'the packed package has binaries for every Node line and no install script',
  { skip: packageRoot === checkout && 'The tests ran on the checkout. Run .ci/run, which tests a packed tarball.' },
  () => {
    const binaries = fs.readdirSync(`${packageRoot}/prebuilds/${process.platform}-${process.arch}`);
    for (const line of [20, 22, 24, 26]) assert.ok(binaries.includes(`interrupt-${line}.node`));
    assert.deepEqual(
      Object.keys(manifest.scripts ?? {}).filter((name) => /install|prepare/.test(name)),
      [],
    );
  },
);

for (const [tool, advice] of [
  ['cargo', /Install Rust/],
  ['c++', /apt install g\+\+/],
]) {
  test(`a build with no ${tool} says what to install`, async () => {
    const source = `(await import(${JSON.stringify(`${checkout}/scripts/build/tools.mjs`)})).run('${tool}', []);`;
    const { code, stderr } = await node(['--input-type=module', '--eval', source], { env: { PATH: project() } });
    assert.equal(code, 1);
    assert.match(stderr, advice);
  });
}

test('in the demo, only the protected server recovers from each attack', async () => {
  const { code, stdout } = await node([`${checkout}/examples/demo/run.mjs`], { deadlineMs: 120_000 });
  assert.equal(code, 0);
  assert.deepEqual(
    stdout.match(/(?<=attacker got: )no answer from node, \d+/g)?.map((line) => line.slice(-3)),
    ['503', '500', '500', '503', '503'],
    stdout,
  );
  assert.match(stdout, /stanchion: crash: .*URIError[^]*stanchion: memory: /);
  // The sustained attack is still going on in the second half of the last chart.
  const rows = [...stdout.matchAll(/^ *[\d.]+ s +(\d+) █* +(\d+) /gm)].slice(-10);
  const servedIn = (column) => rows.some((row) => Number(row[column]) > 0);
  assert.deepEqual([servedIn(1), servedIn(2)], [false, true], stdout);
  assert.match(stdout, /stanchion: hot-spot: .*server\.cjs:\d+ keeps running over/);
});
