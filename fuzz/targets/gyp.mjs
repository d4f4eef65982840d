// Build files give settings or a Refusal. JSON is gyp too, so JSON.parse is the reference for that part.
import assert from 'node:assert/strict';
import { orNothing, product } from '../support.mjs';

const { definitionsIn, readBuildFile } = product('addons/project/build-settings');
const { parseGyp } = product('addons/project/gyp');
const { SourceFile } = product('addons/project/source-file');
const { Refusal } = product('addons/syntax/refusal');

export const seeds = [
  `{'targets': [{'defines': ['A=1'], # c\n 'conditions': [['OS=="linux" or a and OS in "x"', {'cflags': ['-DB']}, {}]],}]}`,
  '{"a": ["b", {"c": ["#d", "\'"], "e": {}}], "f": "g"}',
  'add_definitions(-DNAPI_VERSION=8 -fno-stack-protector) # NAPI_X',
];
export const words = [...'[]{}():,#"\'\\ \n', '"""', "'''", "'conditions':", ' or ', ' and ', 'OS', '"x":[]'];

const plain = (value) =>
  value instanceof Map
    ? Object.fromEntries(Array.from(value, ([key, inner]) => [key, plain(inner)]))
    : (value.map?.(plain) ?? value.text);

export function check(text) {
  definitionsIn(readBuildFile(new SourceFile('CMakeLists.txt', text)));
  try {
    const settings = readBuildFile(new SourceFile('binding.gyp', text));
    definitionsIn(settings);
    for (const setting of settings) assert.ok(text.slice(setting.at).includes(setting.text));
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
  // The reader keeps escapes and numbers as they are written.
  const isText = (_, value) =>
    typeof value === 'string' || (value && typeof value === 'object') ? value : assert.fail();
  const json = text.includes('\\') ? undefined : orNothing(() => JSON.parse(text, isText));
  if (json) assert.deepEqual(plain(parseGyp(text)), json);
  return true;
}
