// `addons check` and `addons fix` on any C++: no exception, findings inside the file, and a fix that needs no second.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { ADDONS, checkFolder, fixFolder } from '../../test/addons/support/checker.mjs';
import { project } from '../../test/support/project.mjs';

const folder = project({ 'binding.gyp': ADDONS.noexcept('')['binding.gyp'] });
const file = path.join(folder, 'a.cc');

export const seeds = [
  ADDONS.v8(
    'auto s = info[0].As<v8::String>(); int n = info[1]->Int32Value(c).FromJust(); char b[4]; b[n] = s->Length();',
  ),
  ADDONS.v8(
    'for (int i = 0; i < 3; i++) { switch (i) { case 1: o->Get(c, info[i]).ToLocalChecked(); default: break; } }',
  ),
  ADDONS.nan(
    'if (!info[0]->IsObject()) Nan::ThrowError("x");\nmemcpy(p, node::Buffer::Data(info[0]), 8); // stanchion-ignore a-b',
  ),
  ADDONS.c(
    'int32_t n; assert(napi_get_value_int32(env, argv[0], &n) == napi_ok); do { malloc(n); goto end; } while (0); end:;',
  ),
  ADDONS.noexcept(
    '#define ARG(i) info[i].As<Napi::Buffer<char>>()\nauto f = [&](int i) { return ARG(i).Data(); };\ntry { return f(0) ? info[1].ToString() : x; } catch (...) {}',
  ),
].map((files) => files['a.cc'] ?? files['a.c']);
export const words = [
  ...'( ) { } ; , ! && || ? : = * & -> . < > [ ] else return break Run(info); info[0] info.Length() CHECK( "'.split(
    ' ',
  ),
  'if (info[0]->IsString())',
  'while (1)',
  '\n#if A\n',
  '\n#endif\n',
];

export async function check(text) {
  fs.writeFileSync(file, text, 'latin1');
  const lines = fs.readFileSync(file, 'latin1').split('\n').length;
  const { findings, skipped } = await checkFolder(folder);
  for (const { line, column, message } of findings) {
    assert.ok(line >= 1 && line <= lines && column >= 1);
    assert.ok(text.includes('undefined') || !/\[object |^undefined/.test(message), message);
  }
  if (findings.length === 0 || skipped.length > 0 || text.length > 4000) return false;
  const { changes, notes } = await fixFolder(folder);
  assert.doesNotMatch(notes.join(), /more to fix/, 'the fix does not settle');
  for (const change of changes) fs.writeFileSync(change.path, change.text, 'latin1');
  assert.equal((await fixFolder(folder)).changes.length, 0, 'a second fix changes more');
  return true;
}
