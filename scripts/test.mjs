// npm test [-- --all-lines | --line 24] [--no-build] [--no-install] [--fewer-lines LIST] [AREA or FILE ...]
// Installs what the chosen tests need, builds, runs them, and lists those that it skipped. --no-install leaves the
// system's packages alone.
// Files named *.once.test.mjs do not depend on the Node line, so they run on the first one only.
// Each row of the text file LIST names an area or a file, and the only lines after the first on which it runs.
import fs from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { NODE_LINES, nodeBinary } from './build/node-lines.mjs';
import { installPackages } from './build/packages.mjs';
import { installTools } from './build/set-up.mjs';
import { needsOf, testAreas, testFiles } from './build/test-needs.mjs';
import { runTests, runsOnce } from './build/test-queue.mjs';
import { fail, root, run } from './build/tools.mjs';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    'all-lines': { type: 'boolean' },
    line: { type: 'string' },
    'no-build': { type: 'boolean' },
    'no-install': { type: 'boolean' },
    'fewer-lines': { type: 'string' },
  },
});
const lines = values['all-lines'] ? NODE_LINES : values.line?.split(',');

/** @param {string} list @returns {Map<string, string[]>} the later lines of each file that the list names */
function readList(list) {
  const rows = fs.readFileSync(list, 'utf8').match(/^[^#\s].*/gm) ?? [];
  const entries = rows.map((row) => row.trim().split(/\s+/));
  return new Map(entries.flatMap(([name = '', ...later]) => testFiles(name).map((file) => [file, later])));
}

const files = (positionals.length > 0 ? positionals : testAreas()).flatMap(testFiles);
const laterLines = values['fewer-lines'] ? readList(values['fewer-lines']) : new Map();
for (const file of [...files, ...laterLines.keys()])
  if (!fs.existsSync(file)) fail(`there is no test file named ${file}.`);

const { tools, folders } = needsOf(files);
// Many tests compile a small addon, so they need the C++ compiler even when nothing else is built.
if (!values['no-install']) installTools(['c++', ...(values['no-build'] ? [] : ['cargo']), ...tools]);
if (!values['no-build']) run(process.execPath, ['scripts/build.mjs', ...(lines ? ['--all-lines'] : [])]);
const places = folders.map((folder) => path.relative(root, folder)).join(' ');
if (places) console.error(`Installing any npm packages that are missing in: ${places}`);
for (const folder of folders) installPackages(folder);

const jobs = (lines?.map((line) => nodeBinary(line)) ?? [process.execPath]).flatMap((node, index) =>
  files
    .filter((file) => index === 0 || (!runsOnce(file) && (laterLines.get(file)?.includes(lines?.[index]) ?? true)))
    .map((file) => ({ label: `Node ${lines?.[index] ?? process.version}`, node, file })),
);
if (!(await runTests(jobs))) process.exitCode = 1;
