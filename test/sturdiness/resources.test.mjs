import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { packageRoot, project } from '../support/project.mjs';
import { FILES, STALLS, WORK, assertProtected, visit } from './visit.mjs';

const EXHAUST = { how: 'exhaust', targets: [''] };

describe('with its resources gone', { concurrency: 2 }, () => {
  test('no free descriptors: the server answers as on plain Node, and stalls, denials, the log and bans work', async () => {
    assert.deepEqual((await visit(EXHAUST, WORK)).answers, WORK);
    await assertProtected(EXHAUST, WORK, { ...STALLS, '/fifo-sync': '503', '/long-hash': '503' });
  });

  test('a deploy removes the package: all of that works, and a long hash falls back to Node', async () => {
    const copy = () => {
      const root = project({ 'package.json': { type: 'commonjs' } });
      const filter = (file) => !/\.(d\.ts|wasm)$/.test(file);
      fs.cpSync(path.join(packageRoot, 'dist'), path.join(root, 'dist'), { recursive: true, filter });
      fs.symlinkSync(path.join(packageRoot, 'prebuilds'), path.join(root, 'prebuilds'));
      return root;
    };
    await assertProtected({ how: 'uninstall', targets: [''] }, { ...WORK, ...FILES }, STALLS, copy);
  });
});
