// npm test [-- --all-lines | --line 24] [--no-build] [--once LIST] [AREA or FILE ...]
// Files named *.once.test.mjs do not depend on the Node line, so they run on the first one only.
// So do the areas and files that the text file LIST names, one to a line.
import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { NODE_LINES, nodeBinary } from './build/node-lines.mjs';
import { installPackages } from './build/packages.mjs';
import { runTests, runsOnce } from './build/test-queue.mjs';
import { fail, root, run } from './build/tools.mjs';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    'all-lines': { type: 'boolean' },
    line: { type: 'string' },
    'no-build': { type: 'boolean' },
    once: { type: 'string' },
  },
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
const listed = values.once ? (fs.readFileSync(values.once, 'utf8').match(/^[^#\s]+/gm) ?? []).flatMap(testFiles) : [];
for (const file of [...files, ...listed]) if (!fs.existsSync(file)) fail(`there is no test file named ${file}.`);
if (!values['no-build']) run(process.execPath, ['scripts/build.mjs', ...(lines ? ['--all-lines'] : [])]);
for (const area of new Set(files.map((file) => path.dirname(file)))) installPackages(path.join(area, 'packages'));

const jobs = (lines?.map((line) => nodeBinary(line)) ?? [process.execPath]).flatMap((node, index) =>
  files
    .filter((file) => index === 0 || !(runsOnce(file) || listed.includes(file)))
    .map((file) => ({ label: `Node ${lines?.[index] ?? process.version}`, node, file })),
);
if (!(await runTests(jobs))) process.exitCode = 1;
