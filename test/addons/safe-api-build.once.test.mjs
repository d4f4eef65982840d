import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { node, stanchion } from '../support/child.mjs';
import { needs } from '../support/needs.mjs';
import { project } from '../support/project.mjs';
import { checkFolder, fixFolder } from './support/checker.mjs';
import { compile, cxx, nodeHeaders, published, safeHeaders } from './support/compile.mjs';

const tool = (command, args, options) => spawnSync(command, args, { encoding: 'utf8', timeout: 600_000, ...options });

const MISUSES = {
  'a chain without onFail': ['With(env, info).onVal([](double) {});', /A failure is ignored/],
  'the same, cast to void': ['(void)With(env, info).onVal([](double) {});', /A failure is ignored/],
  'the same, stored': ['auto chain = With(env, info).onVal([](double) {}); (void)chain;', /A failure is ignored/],
  'a bare operation': ['set(env, value, "key", value);', /error: ignoring return/],
  'a result used without a check': ['value = get(env, value, "key");', /cannot convert|incompatible type/],
  'a checked type made by hand': ['Function function = value;', /conversion from/],
  'a parameter that cannot be checked': ['With(env, info).onVal([](char*) {}).orThrow();', /cannot check a parameter/],
  'a span that leaves its borrow': ['Bytes().borrow([](const Span& span) { return span; });', /deleted/],
};

function compileBody(body) {
  const input = `#include <stanchion/node-api.h>\nusing namespace stanchion;
    void f(napi_env env, napi_callback_info info, napi_value value) { ${body} }`;
  return tool(cxx, ['-std=c++17', '-fsyntax-only', '-isystem', nodeHeaders, '-I', safeHeaders, '-xc++', '-'], {
    input,
  });
}

test('the handled forms compile', () => {
  const { status, stderr } = compileBody(
    'With(env, info).onVal([](double) {}).orThrow(); set(env, value, "key", value).orThrow();',
  );
  assert.equal(status, 0, stderr);
});

for (const [name, [body, message]] of Object.entries(MISUSES)) {
  test(`${name} does not compile`, () => {
    const { status, stderr } = compileBody(body);
    assert.equal(status, 1);
    assert.match(stderr, message);
  });
}

const BUILDS = {
  'node-gyp': [
    [
      process.execPath,
      path.join(published, 'node-gyp/bin/node-gyp.js'),
      'rebuild',
      `--nodedir=${path.resolve(nodeHeaders, '../..')}`,
    ],
  ],
  CMake: [
    ['cmake', '-S', '.', '-B', 'build/Release'],
    ['cmake', '--build', 'build/Release'],
  ],
};
const BUILD_TOOLS = { 'node-gyp': needs('node-gyp'), CMake: needs('cmake') };

for (const [name, steps] of Object.entries(BUILDS)) {
  test(`the example builds with ${name}`, BUILD_TOOLS[name], async () => {
    const cwd = project();
    fs.cpSync(path.resolve(import.meta.dirname, '../../examples/safe-addon'), cwd, {
      recursive: true,
      filter: (file) => !/safe-addon.(build|node_modules)/.test(file),
    });
    for (const [command, ...args] of steps) {
      const { status, stderr } = tool(command, args, { cwd });
      assert.equal(status, 0, stderr);
    }
    assert.match(
      (await node(['index.js'], { cwd })).stdout,
      /^6\n5\nTypeError: Argument 1 must be a Buffer.*\nRangeError: .*\n0\n$/,
    );
  });
}

test('fix --safe-api moves a binding onto the safe API', async () => {
  const folder = project({ 'unsafe.cc': fs.readFileSync(path.join(import.meta.dirname, 'native/unsafe.cc')) });
  const source = path.join(folder, 'unsafe.cc');
  const calls = ['', 'null, {}', '[{ toString: 1 }], {}', '[1], null', '[1], { set 0(value) { null.x; } }'];
  const attempt = (addon, args) =>
    node(
      [
        '-p',
        `try { JSON.stringify(require(process.argv[1]).describe(${args})); } catch (error) { error.name; }`,
        addon,
      ],
      { cwd: folder },
    );
  const unsafe = compile(source);
  await stanchion(['addons', 'fix', '--safe-api', '--write'], { cwd: folder, deadlineMs: 120_000 });
  assert.match(
    fs.readFileSync(source, 'utf8'),
    /stanchion::require[^]*stanchion::With[^]*stanchion::get[^]*stanchion::toString[^]*stanchion::set/,
  );
  const safe = compile(source);
  for (const args of calls) {
    assert.notEqual((await attempt(unsafe, args)).signal, null, args);
    assert.equal((await attempt(safe, args)).stdout, 'TypeError\n', args);
  }
  for (const addon of [unsafe, safe]) assert.equal((await attempt(addon, '[7], {}')).stdout, '{"0":"7"}\n');
  assert.deepEqual(
    [(await checkFolder(folder)).findings, (await fixFolder(folder, { safeApi: true })).changes],
    [[], []],
  );
});
