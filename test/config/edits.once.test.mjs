import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { packageRoot } from '../support/project.mjs';

const own = createRequire(`${packageRoot}/dist/`);
const { parseConfig } = own('./config/file.js');
const { addToPolicy } = own('./permissions/learn/edit-policy.js');

test('learn does not take the settings between two comments on a line for a comment', () => {
  const text = '{"permissions":{/**/"packages":{"t":{"read":[/**/\n"z"/**/]}}}}';
  const edited = addToPolicy(text, [{ holder: ['packages', 'st'], key: 'read', entry: './new' }]);
  const { packages } = parseConfig(edited, '/project/stanchion.json').permissions;
  assert.deepEqual([packages.get('st').read, packages.get('t').read], [['./new'], ['z']]);
});
