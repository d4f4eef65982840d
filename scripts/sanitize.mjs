// node scripts/sanitize.mjs [address | thread] [TEST_FILE ...]
// Runs the tests of timeouts with the addon and the tasks crate under ASan and UBSan, or under TSan.
// It needs GCC, patchelf and a finished `npm run build`.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { nodeBinary } from './build/node-lines.mjs';
import { installPackages } from './build/packages.mjs';
import { SANITIZED_LINE, SANITIZERS, sanitizedNode, sanitizedPackage } from './build/sanitized.mjs';
import { runTests } from './build/test-queue.mjs';
import { fail, root } from './build/tools.mjs';

const AREAS = ['test/timeouts', 'test/tasks'];
/** It loads neither binary, and is the slowest file. */
const CONTROL = 'test/tasks/plain-node.once.test.mjs';

const [name = 'address', ...chosen] = process.argv.slice(2);
const sanitizer = SANITIZERS[name] ?? fail(`there is no sanitizer named ${name}. Choose address or thread.`);
const everyFile = AREAS.flatMap((area) => fs.readdirSync(path.join(root, area)).map((file) => `${area}/${file}`));
const files = chosen.length > 0 ? chosen : everyFile.filter((file) => file.endsWith('.test.mjs') && file !== CONTROL);

const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'stanchion-sanitized-')));
process.on('exit', () => fs.rmSync(scratch, { recursive: true, force: true }));
// Some tests give up root, and their reports count too.
const reports = path.join(scratch, 'reports');
fs.mkdirSync(reports);
fs.chmodSync(scratch, 0o755);
fs.chmodSync(reports, 0o777);

const copy = path.join(scratch, 'stanchion');
sanitizedPackage(sanitizer, nodeBinary(SANITIZED_LINE), copy);
const node = sanitizedNode(sanitizer, nodeBinary(SANITIZED_LINE), path.join(scratch, 'node'), reports);
for (const area of AREAS) installPackages(path.join(root, area, 'packages'));

const jobs = files.map((file) => ({
  label: `Node ${SANITIZED_LINE}, ${name} sanitizer`,
  node,
  file: path.resolve(root, file),
}));
const passed = await runTests(jobs, { STANCHION_TEST_PACKAGE: copy });

// A test may expect its child to die, so a passing test does not show that nothing was found.
const found = fs.readdirSync(reports);
for (const report of found) console.error(fs.readFileSync(path.join(reports, report), 'utf8'));
console.log(`${found.length} processes had a report from the ${name} sanitizer.`);
process.exitCode = passed && found.length === 0 ? 0 : 1;
