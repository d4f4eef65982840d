// A baseline of `addons check`: only coded errors, and the fingerprints that JSON.parse finds.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { project } from '../../test/support/project.mjs';
import { orNothing, product, unlessRefused } from '../support.mjs';

const { readBaseline, writeBaseline } = product('addons/report/baseline');
const file = path.join(project(), 'baseline.json');

export const seeds = [
  '{"version":1,"findings":[{"file":"a.cc","fingerprint":"0a"},{"fingerprint":"1b"}]}',
  '{ // kept\r\n "version": 1, "findings": [ ], }',
];
export const words = ['[', ']', '{', '}', ',', ':', '"', 'null', '{"a":', '"fingerprint":', '"__proto__":', '/*'];

export function check(text) {
  fs.writeFileSync(file, text);
  const known = unlessRefused(() => readBaseline(file));
  if (!known) return false;
  const json = orNothing(() => JSON.parse(text.toWellFormed()));
  if (json) assert.deepEqual(known, new Set(json.findings.map(({ fingerprint }) => fingerprint)));
  writeBaseline(file, { findings: [...known].map((fingerprint) => ({ fingerprint })) });
  assert.deepEqual(readBaseline(file), known);
  return true;
}
