// npm test [-- --all-lines | --line 24] [--no-build] [AREA or FILE ...]
// Files named *.once.test.mjs do not depend on the Node line, so they run on the first one only.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { NODE_LINES, nodeBinary } from './build/node-lines.mjs';
import { installPackages } from './build/packages.mjs';
import { fail, root, run } from './build/tools.mjs';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { 'all-lines': { type: 'boolean' }, line: { type: 'string' }, 'no-build': { type: 'boolean' } },
});
const tests = path.join(root, 'test');
const lines = values['all-lines'] ? NODE_LINES : values.line?.split(',');

/** @param {string} name an area under test/, or a test file */
function testFiles(name) {
  if (name.endsWith('.mjs')) return [path.resolve(name)];
  const area = path.join(tests, name);
  if (!fs.existsSync(area)) fail(`there is no test area named ${name}. Choose from: ${fs.readdirSync(tests)}.`);
  return fs.readdirSync(area).flatMap((file) => (file.endsWith('.test.mjs') ? [path.join(area, file)] : []));
}

const files = (positionals.length > 0 ? positionals : fs.readdirSync(tests)).flatMap(testFiles);
if (!values['no-build']) run(process.execPath, ['scripts/build.mjs', ...(lines ? ['--all-lines'] : [])]);
for (const area of new Set(files.map((file) => path.dirname(file)))) installPackages(path.join(area, 'packages'));

for (const [index, node] of (lines?.map((line) => nodeBinary(line)) ?? [process.execPath]).entries()) {
  const chosen = files.filter((file) => index === 0 || !file.endsWith('.once.test.mjs'));
  if (chosen.length === 0) continue;
  const env = { ...process.env, PATH: `${path.dirname(node)}${path.delimiter}${process.env.PATH}` };
  const args = ['--test', '--test-reporter=spec', '--test-concurrency=2', ...chosen];
  console.log(`\n=== Node ${lines?.[index] ?? process.version} ===`);
  if (spawnSync(node, args, { cwd: root, env, stdio: 'inherit' }).status !== 0) process.exitCode = 1;
}
