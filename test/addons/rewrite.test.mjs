import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { needs } from '../support/needs.mjs';
import { project } from '../support/project.mjs';
import { addonFolder, checkFolder, fixFolder, load } from './support/checker.mjs';

const { Change } = load('rewrite/change.js');
const { unifiedDiff, writeChanges } = load('rewrite/patch.js');
const LENGTH = 'info[0].As<v8::Array>()->Length()';
const REFUSE = 'return Nan::ThrowTypeError("Argument 1 must be an array");';

const REWRITES = {
  'a cast, with tabs': [
    `\tint n = ${LENGTH};  // count`,
    `\tif (!info[0]->IsArray()) {\n\t\t${REFUSE}\n\t}\n\tint n = ${LENGTH};  // count`,
  ],
  'a cast under a condition': [
    `  int n = on ? ${LENGTH} : 0;`,
    `  if (on && !info[0]->IsArray()) {\n    ${REFUSE}\n  }\n  int n`,
  ],
  'a branch without braces': [
    `  if (on) use(${LENGTH}); else no();`,
    `  if (on) { if (!info[0]->IsArray()) { ${REFUSE} } use(${LENGTH}); } else no();`,
  ],
  'an else-if': [
    `  if (on) {\n  } else if (${LENGTH}) {\n  }`,
    `  } else if (!info[0]->IsArray()) { ${REFUSE} } else if (${LENGTH}) {`,
  ],
  'an allocation before the cast': [
    `  char* p = new char[4];\n  ${LENGTH};\n  delete[] p;`,
    `${REFUSE}\n  }\n  char* p`,
  ],
  'an optional value': [
    '  auto list = info[0].As<v8::Array>();\n  if (on) {\n    list->Length();\n  }',
    '  if (on) {\n    if (!info[0]->IsArray()) {',
  ],
  'a conversion': [
    '  use(info[0]->Int32Value(context).FromJust());',
    '  auto maybeInt32 = info[0]->Int32Value(context);\n  if (maybeInt32.IsNothing()) return;\n  use(maybeInt32.FromJust());',
  ],
  'a result that can be too long': [
    '  Nan::Utf8String word(info[0]);\n  std::string out;\n  while (more()) out += *word;\n  use(Nan::New(out).ToLocalChecked());',
    '  if (maybeString.IsEmpty()) {\n    return Nan::ThrowRangeError("The result is too long for a string");\n  }\n  use(maybeString.ToLocalChecked());',
  ],
  'a hard check': [
    '  CHECK_EQ(info.Length(), 2);',
    '  if (info.Length() != 2) {\n    return Nan::ThrowTypeError("Expected info.Length() == 2");\n  }\n}',
  ],
  'a Set': [
    '  if (!info[0]->IsObject()) return;\n  Nan::Set(info[0].As<v8::Object>(), k, v);',
    '  if (Nan::Set(info[0].As<v8::Object>(), k, v).IsNothing()) return;',
  ],
  'a throw': [
    '  if (on) {\n    Nan::ThrowError("no");\n  }\n  Nan::To<int>(info[0]);',
    '    Nan::ThrowError("no");\n    return;\n',
  ],
};

for (const [name, [body, expected]] of Object.entries(REWRITES)) {
  test(`rewrites ${name}, once`, async () => {
    const folder = addonFolder('nan', body);
    const { changes } = await fixFolder(folder);
    assert.ok(changes[0].text.includes(expected), changes[0].text);
    writeChanges(changes);
    assert.deepEqual((await checkFolder(folder)).findings, []);
    assert.deepEqual((await fixFolder(folder)).changes, []);
  });
}

const REFUSALS = [
  [/skip free of "p"/, 'char* p = strdup(s); info[0]->Int32Value(context).FromJust(); free(p);'],
  [/leak "job"/, 'Job* job = new Job(); job->n = info[0]->Int32Value(context).FromJust(); start(job);'],
  [/skip uv_mutex_unlock/, 'uv_mutex_lock(&m); info[0]->Int32Value(context).FromJust(); uv_mutex_unlock(&m);'],
  [/only under a condition/, 'int n = on ? info[0]->Int32Value(context).FromJust() : 0;'],
  [/other than a context/, 'int n = info[0]->Int32Value(isolate);'],
  [/did not parse/, `int a = 1 @ 2; ${'step(); '.repeat(40)} int b = 1 @ 2; ${LENGTH};`],
  [/head of a loop/, `while (next() < ${LENGTH}) {}`],
  [
    /Run would carry on/,
    'Read(info[0]); more();',
    'int Read(Local<Value> v) { return v->Int32Value(context).FromJust(); }',
  ],
];

for (const [reason, body, prelude] of REFUSALS) {
  test(`leaves alone and says why: ${reason.source}`, async () => {
    const { changes, leftAlone } = await fixFolder(addonFolder('nan', body, prelude));
    assert.deepEqual(changes, []);
    assert.match(leftAlone[0].reason, reason);
  });
}

test('an assert in a macro is fixed in the macro, unless one use of it cannot return that way', async () => {
  const macro =
    '#define READ(i, out) do { napi_status s = napi_get_value_bool(env, argv[i], out); \\\n assert(s == napi_ok); } while (0)\n';
  const body = 'bool a, b; READ(0, &a); READ(1, &b);';
  assert.match(
    (await fixFolder(addonFolder('c', body, macro))).changes[0].text,
    /\\\n if \(!\(s == napi_ok\)\) \{ napi_throw_type_error/,
  );
  assert.deepEqual((await fixFolder(addonFolder('c', body, `${macro}void Other() { READ(0, &c); }`))).changes, []);
  const unreadable = `${macro}int Sum(int n) { return 1${' + n'.repeat(1100)}; }`;
  assert.match((await fixFolder(addonFolder('c', body, unreadable))).leftAlone[0].reason, /Sum may use too/);
});

test('what is inside a string is not taken for code after a syntax error', async () => {
  for (const end of ['', '";']) {
    const folder = addonFolder('v8', `int n = info[0]->"Int32Value().f();${end}`);
    assert.deepEqual([(await checkFolder(folder)).findings, (await fixFolder(folder)).changes], [[], []]);
  }
});

test("--all also checks the addon's own objects", async () => {
  const folder = addonFolder('nan', 'Nan::Set(result, k, v).Check();');
  assert.deepEqual((await fixFolder(folder)).changes, []);
  assert.match(
    (await fixFolder(folder, { all: true })).changes[0].text,
    /if \(Nan::Set\(result, k, v\).IsNothing\(\)\) return;/,
  );
});

test('keeps CRLF, a byte-order mark and bytes that are not UTF-8', async () => {
  const before = `\xef\xbb\xbf// caf\xe9\r\nNAN_METHOD(Run) {\r\n  ${LENGTH};\r\n}`;
  const folder = project({ 'a.cc': Buffer.from(before, 'latin1') });
  writeChanges((await fixFolder(folder)).changes);
  const guard = `  if (!info[0]->IsArray()) {\r\n    ${REFUSE}\r\n  }\r\n`;
  assert.equal(fs.readFileSync(path.join(folder, 'a.cc'), 'latin1'), before.replace('  info', `${guard}  info`));
});

test('git applies the diff of any edits, and gets the same text', needs('git'), () => {
  const text = fc
    .array(fc.constantFrom('a', 'b\n', '\n', 'c\r\n'), { minLength: 1, maxLength: 40, size: 'max' })
    .map((parts) => parts.join(''));
  const edit = fc.tuple(fc.nat(), fc.nat(3), fc.constantFrom('x', 'y\n', 'b\nz\nb\n'));
  const samples = fc.sample(fc.tuple(text, fc.array(edit, { minLength: 1, maxLength: 4 })), { seed: 7, numRuns: 150 });
  const folder = project(Object.fromEntries(samples.map(([original], index) => [`${index}.c`, original])));
  const changes = samples.map(([original, edits], index) => {
    const change = new Change(path.join(folder, `${index}.c`), original);
    for (const [at, length, inserted] of edits) {
      const before = change.text;
      const [start, end] = [at % before.length, Math.min(before.length, (at % before.length) + length)];
      change.apply([{ start, end, text: inserted }]);
      assert.equal(change.text, before.slice(0, start) + inserted + before.slice(end));
    }
    return change;
  });
  const input = Buffer.concat(
    changes.filter(({ text, original }) => text !== original.join('')).map((change) => unifiedDiff(change, folder)),
  );
  execFileSync('git', ['apply', '--whitespace=nowarn'], { cwd: folder, input, timeout: 60_000 });
  for (const change of changes) assert.equal(fs.readFileSync(change.path, 'latin1'), change.text);
});
