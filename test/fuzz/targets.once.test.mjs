import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { node } from '../support/child.mjs';
import { packageRoot, project } from '../support/project.mjs';

const folder = path.resolve(import.meta.dirname, '../../fuzz');
const fuzz = (args, env) => node([path.join(folder, 'run.mjs'), ...args], { env, deadlineMs: 400_000 });

test('every target survives a short run, from a new seed', async (t) => {
  const { code, stdout, stderr } = await fuzz(['--runs=60']);
  t.diagnostic(stdout.split('\n')[0]);
  assert.equal(code, 0, stdout + stderr);
  assert.equal(stdout.match(/^ok /gm).length, fs.readdirSync(path.join(folder, 'targets')).length);
});

test('each run has its own seed, and the command that it prints repeats it', async () => {
  const [first, second] = [await fuzz(['json', '--runs=150']), await fuzz(['json', '--runs=150'])];
  const [args, others] = [first, second].map(({ stdout }) => /node fuzz\/run\.mjs (.*)/.exec(stdout)[1].split(' '));
  assert.notDeepEqual(args, others);
  assert.equal((await fuzz(args)).stdout, first.stdout);
});

test('a planted fault is found, saved and replayed', async () => {
  const parser = 'dist/budgets/time/json/parse-in-pieces.js';
  const broken = project({
    [parser]: `const real = require(${JSON.stringify(path.join(packageRoot, parser))});
      exports.parseInPieces = (text, ...rest) => real.parseInPieces(text.replace(',]', ']'), ...rest);`,
  });
  const env = { STANCHION_TEST_PACKAGE: broken };
  const { code, stdout } = await fuzz(['json', '--seed=1', '--runs=5000'], env);
  assert.equal(code, 1);
  const [, finding] = /--replay (.*)/.exec(stdout);
  assert.match(fs.readFileSync(finding, 'utf8'), /,\]/);
  assert.equal((await fuzz(['json', '--replay', finding], env)).code, 1);
  assert.equal((await fuzz(['json', '--replay', finding])).code, 0);
  fs.rmSync(finding);
});
