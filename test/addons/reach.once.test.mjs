// How a package's own JavaScript changes a finding: a guard lowers it, and a way through gives it a call.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { project } from '../support/project.mjs';
import { checkFolder } from './support/checker.mjs';

/** `count(name, list)` crashes on a list that is no array, once `name` is a string. */
const BINDING = `NAN_METHOD(Count) {
  if (!info[0]->IsString()) return Nan::ThrowTypeError("name");
  info[1].As<v8::Array>()->Length();
}`;
const FUNCTION = `${BINDING} NAN_MODULE_INIT(Init) { Nan::SetMethod(target, "count", Count); }`;
const CLASS = `${BINDING}
  NAN_METHOD(New) { if (!info[0]->IsInt32() || Nan::To<int>(info[0]).FromJust() < 8) return Nan::ThrowError("size"); }
  NAN_MODULE_INIT(Init) {
    auto tpl = Nan::New<v8::FunctionTemplate>(New);
    tpl->SetClassName(Nan::New("Tally").ToLocalChecked());
    Nan::SetPrototypeMethod(tpl, "count", Count);
    Nan::Set(target, Nan::New("Tally").ToLocalChecked(), Nan::GetFunction(tpl).ToLocalChecked());
  }`;
const LOAD = "const native = require('./build/Release/a.node');\n";
const packageWith = (script, source = FUNCTION, more = {}) =>
  project({ 'package.json': { name: 'lib' }, 'a.cc': source, 'index.js': script, ...more });

/** The call that reaches the one finding, or else its severity. */
async function outcomeOf(folder) {
  const { findings } = await checkFolder(folder);
  assert.equal(findings.length, 1);
  return findings[0].call?.replace('require("lib")', 'lib') ?? findings[0].severity;
}

const wrapper = (body, parameters = 'list') => `${LOAD}exports.f = function (${parameters}) { ${body} };`;
const PASS = 'return native.count("x", list);';

/** [the outcome, the package's index.js, its C++, its other files] */
const CASES = {
  'the binary as the exports': ['lib.count("a", 1)', "module.exports = require('bindings')('a');"],
  'a binary that is one function': [
    'lib("a")',
    `${LOAD}module.exports = native;`,
    `napi_value Run(napi_env env, napi_callback_info info) {
      napi_value argv[1]; double d; napi_get_cb_info(env, info, &argc, argv, 0, 0);
      assert(napi_get_value_double(env, argv[0], &d) == napi_ok);
    }
    napi_value Init(napi_env env, napi_value exports) { napi_value f; napi_create_function(env, 0, 0, Run, 0, &f); return f; }`,
  ],
  'a spread of the binary': ['lib.count("a", 1)', `${LOAD}module.exports = { ...native, version: 1 };`],
  'a copying loop': ['lib.count("a", 1)', `${LOAD}for (const key in native) exports[key] = native[key];`],
  'other positions': ['lib.f(1, "a")', wrapper('return native.count(name, list);', 'list, name')],
  'an option': ['lib.f({"list":1})', wrapper(PASS, '{ list }')],
  'a test of something else': [
    'lib.f(1, "fast")',
    wrapper(`if (mode !== 'fast') throw new Error(); ${PASS}`, 'list, mode'),
  ],
  'a test that is too wide': ['lib.f(1)', wrapper(`if (typeof list === 'string' || !list) throw new Error(); ${PASS}`)],
  'a test that does not leave': ['lib.f(1)', wrapper(`if (!Array.isArray(list)) console.warn('no'); ${PASS}`)],
  'a promise': ['lib.f(1)', wrapper('return new Promise((done) => done(native.count("x", list)));')],
  'arguments passed on': ['lib.f("a", 1)', wrapper('return native.count.apply(native, arguments);', '')],
  'a native class': ['new (lib.Tally)(8).count("a", 1)', `${LOAD}module.exports = native;`, CLASS],
  'a class around it': [
    'new (lib)(8).add(1)',
    `${LOAD}module.exports = class { #inner; constructor(size) { this.#inner = new native.Tally(size); } add(list) { this.#inner.count('x', list); } };`,
    CLASS,
  ],
  'a factory': ['lib.open().add(1)', `${LOAD}exports.open = () => ({ add: (list) => native.count('x', list) });`],
  'an ES module': [
    'lib.f(1)',
    '',
    FUNCTION,
    {
      'package.json': { name: 'lib', exports: { '.': { types: './x.d.ts', import: './main.mjs' } } },
      'main.mjs': `\ufeffimport load from 'bindings';\r\nconst native = load('a');\r\nexport function f(list) { ${PASS} }`,
    },
  ],
  'a word that the binding looks for': [
    'error',
    `${LOAD}module.exports = native;`,
    FUNCTION.replace('info[1]', 'Nan::Utf8String name(info[0]); if (strcmp(*name, "rows")) return; info[1]'),
  ],
  'a private name': ['error', `${LOAD}exports._f = (list) => { ${PASS} };`],
  'a state that no one call has': [
    'error',
    `${LOAD}module.exports = class { ready = false; add(list) { if (!this.ready) throw new Error(); ${PASS} } };`,
  ],
  'a value from elsewhere': ['error', wrapper('return native.count("x", require("other").parse(list));')],
  'a script that does not parse': ['error', 'exports.f = function ( {'],
  'a guard': ['warning', wrapper(`if (!list || !Array.isArray(list)) { throw new TypeError('no'); } ${PASS}`)],
  'a guard in a helper': [
    'warning',
    `${wrapper(`need(list); ${PASS}`)} function need(x) { require('assert').ok(x instanceof Array); }`,
  ],
  'a conversion': ['warning', wrapper(`if (!Array.isArray(list)) list = [list]; ${PASS}`)],
  'a guard before a private helper': [
    'warning',
    `${wrapper('if (Array.isArray(list)) inner(list);')} const inner = (list) => { ${PASS} };`,
  ],
  'a guard, and a caller of the wrapper by the same name': [
    'warning',
    `${LOAD}function Client(Type) { this._client = new Type(8); }
    function Counter() { Client.call(this, native.Tally); this.isOpen = false; }
    require('util').inherits(Counter, Client);
    Counter.prototype.count = function (list) {
      if (!this.isOpen) throw new Error('closed');
      if (!list || !Array.isArray(list)) throw new TypeError('list');
      return this._client.count('x', list);
    };
    function Feed(counter) { this.counter = counter; }
    Feed.prototype._write = function (data) { this.counter.count(data.list); };
    module.exports = { Counter, Feed };`,
    CLASS,
  ],
  'a guard on one of two ways': [
    'lib.g(1)',
    `${wrapper(`if (Array.isArray(list)) ${PASS}`)} exports.g = (list) => { ${PASS} };`,
  ],
  'a guard, and a way that is never exported': [
    'error',
    `${wrapper(`if (Array.isArray(list)) ${PASS}`)} function later(list) { ${PASS} }`,
  ],
  'a binding that nothing registers': [
    'warning',
    `${LOAD}module.exports = native;`,
    `NAN_METHOD(Other) {} ${FUNCTION.replace('Count);', 'Other);')}`,
  ],
};

for (const [name, [expected, ...files]] of Object.entries(CASES)) {
  test(`${name}: ${expected}`, async () => assert.equal(await outcomeOf(packageWith(...files)), expected));
}

test('typeof guards a conversion, and a comparison guards a number', async () => {
  const source = (body) => `NAN_METHOD(Run) { ${body} } NAN_MODULE_INIT(Init) { Nan::SetMethod(target, "run", Run); }`;
  for (const [body, guard, call] of [
    ['Nan::To<v8::String>(info[0]).ToLocalChecked();', "!x || typeof x !== 'string'", 'lib.f({"toString":1})'],
    ['use(64 / Nan::To<int>(info[0]).FromMaybe(1));', 'x < 1', 'lib.f(0)'],
  ]) {
    assert.equal(await outcomeOf(packageWith(wrapper('native.run(x);', 'x'), source(body))), call);
    assert.equal(
      await outcomeOf(packageWith(wrapper(`if (${guard}) throw new Error(); native.run(x);`, 'x'), source(body))),
      'warning',
    );
  }
});

test('what plain data reaches is listed first', async () => {
  const first = 'NAN_METHOD(Hidden) { info[0].As<v8::Array>()->Length(); }';
  const source = `${first}\n${FUNCTION.replace('Count);', 'Count); Nan::SetMethod(target, "hidden", Hidden);')}`;
  const { findings } = await checkFolder(packageWith(wrapper(PASS), source));
  assert.deepEqual(
    findings.map((each) => [each.function, each.severity]),
    [
      ['Count', 'error'],
      ['Hidden', 'error'],
    ],
  );
});

test("the package's code is never run, and endless code does not hold the check up", async () => {
  const script = `require('fs').writeFileSync(__dirname + '/ran', ''); ${LOAD}
    const a = {}; a.__proto__ = a; let text = 'x'; const again = () => again() + again();
    exports.f = (list) => { for (;;) for (;;) for (;;) for (;;) { text += text; again(a.missing); } };`;
  const folder = packageWith(script);
  assert.equal(await outcomeOf(folder), 'error');
  assert.ok(!fs.existsSync(path.join(folder, 'ran')));
});

test('for any guards, a call that is shown gets through in Node, and a lowered finding has none that does', async () => {
  const test = fc.constantFrom(
    'Array.isArray(list)',
    'list',
    'list == null',
    'list === undefined',
    'list instanceof Array',
    'Buffer.isBuffer(list)',
    'n > 3',
    'n === 2',
    ...['number', 'string', 'object'].flatMap((type) => [`typeof list === '${type}'`, `typeof n === '${type}'`]),
  );
  const condition = fc.oneof(
    test,
    test.map((each) => `!(${each})`),
    fc.tuple(test, fc.constantFrom('&&', '||'), test).map((parts) => parts.join(' ')),
  );
  const statement = fc
    .tuple(condition, fc.constantFrom('throw new Error();', 'return;', 'list = [];', 'list = n;'))
    .map(([when, act]) => `if (${when}) ${act}`);
  const values = [undefined, null, true, 0, 2, 9, '', 'a', {}, [], Buffer.alloc(1)];
  const folder = packageWith('');
  const seen = new Set();
  for (const statements of fc.sample(fc.array(statement, { minLength: 1, maxLength: 3 }), { seed: 5, numRuns: 150 })) {
    const script = wrapper(`${statements.join(' ')} ${PASS}`, 'list, n');
    fs.writeFileSync(path.join(folder, 'index.js'), script);
    const lib = {};
    const count = (_, list) => !Array.isArray(list);
    new Function('exports', 'require', script)(lib, (name) =>
      name.endsWith('.node') ? { count } : createRequire(import.meta.url)(name),
    );
    const crashes = (call) => {
      try {
        return call() === true;
      } catch {
        return false;
      }
    };
    const outcome = await outcomeOf(folder);
    seen.add(outcome.slice(0, 3));
    if (outcome === 'warning') assert.ok(!values.some((a) => values.some((b) => crashes(() => lib.f(a, b)))), script);
    else if (outcome !== 'error')
      assert.ok(
        crashes(() => new Function('lib', `return ${outcome}`)(lib)),
        `${outcome} in ${script}`,
      );
  }
  assert.ok(seen.has('lib') && seen.has('war'));
});
