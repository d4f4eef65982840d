// Copy this file into a project that has Stanchion installed, on any system, and run it with the Node to check.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import os from 'node:os';
import path from 'node:path';

const require = createRequire(import.meta.url);
const cli = path.resolve(require.resolve('stanchion/package.json'), '../dist/cli/main.js');
const cwd = fs.mkdtempSync(path.join(os.tmpdir(), 'stanchion-smoke-'));
process.on('exit', () => fs.rmSync(cwd, { recursive: true, force: true }));

/** @param {string} name @param {string} text */
function write(name, text) {
  fs.mkdirSync(path.dirname(path.join(cwd, name)), { recursive: true });
  fs.writeFileSync(path.join(cwd, name), text);
}

/** @param {string[]} args */
const node = (...args) =>
  spawnSync(process.execPath, args, { cwd, encoding: 'utf8', timeout: 300_000, killSignal: 'SIGKILL' });

/** @param {string} expected @param {string[]} args */
function prints(expected, ...args) {
  const { stdout, stderr, signal } = node(...args);
  assert.equal(stdout.trim(), expected, `${signal ?? ''} ${stdout} ${stderr}`);
}

/** Each may return a remark. @type {Record<string, () => string | void | Promise<void>>} */
const CHECKS = {
  doctor() {
    /** @type {{ status: string, name: string, detail: string }[]} */
    const checks = JSON.parse(node(cli, 'doctor', '--json').stdout).checks;
    const failed = checks.filter(({ status }) => status === 'failed');
    assert.equal(failed.length, 0, failed.map(({ name, detail }) => `\n    ${name}: ${detail.slice(0, 400)}`).join(''));
    const sandbox = checks.find(({ name }) => name === '--sandbox')?.status;
    return `${checks.filter(({ status }) => status === 'covered').length} protections, --sandbox ${sandbox}`;
  },
  'a ReDoS is stopped'() {
    const attack = `/^(a+)+$/.test('a'.repeat(60) + '!')`;
    write('redos.js', `setTimeout(() => { try { ${attack}; } catch (error) { console.log(error.name); } });`);
    prints('TimeoutError', cli, 'run', '--timeout', '200ms', 'redos.js');
  },
  'a stuck FIFO is given up'() {
    execFileSync('mkfifo', ['fifo'], { cwd });
    write('fifo.js', `require('fs').readFile('fifo', (error) => console.log(error.name, error.kind));`);
    prints('TimeoutError task', cli, 'run', '--timeout', '30s', '--task-timeout', '200ms', 'fifo.js');
  },
  'a package is denied a file'() {
    write('secret', 'read');
    write('policy.json', '{ "permissions": {} }');
    write('node_modules/nosy/index.js', `module.exports = () => require('fs').readFileSync('secret', 'utf8');`);
    write('denial.js', `try { console.log(require('nosy')()); } catch (error) { console.log(error.code); }`);
    prints('read', 'denial.js');
    prints('EACCES', cli, 'run', '--config', 'policy.json', 'denial.js');
  },
  async 'bcrypt gives a known hash'() {
    const { bcrypt } = require('stanchion/crypto');
    const known = '$2b$04$abcdefghijklmnopqrstuuBzzIgyKkz7xMWYSzkIjUSnxEQFQ0WNe';
    assert.equal(bcrypt.hashSync('a'.repeat(72), known), known);
    const verdicts = await Promise.all([...'abababab'].map((letter) => bcrypt.verify(letter.repeat(72), known)));
    assert.deepEqual(verdicts, [true, false, true, false, true, false, true, false]);
  },
};

const { header } = /** @type {{ header: { glibcVersionRuntime?: string } }} */ (process.report.getReport());
const library = header.glibcVersionRuntime ? `glibc ${header.glibcVersionRuntime}` : 'no glibc';
console.log(`  Node ${process.version}, ${process.platform} ${process.arch}, ${library}`);
for (const [name, check] of Object.entries(CHECKS)) {
  try {
    const remark = await check();
    console.log(`  ok      ${name}${remark ? `: ${remark}` : ''}`);
  } catch (error) {
    console.log(`  FAILED  ${name}: ${/** @type {Error} */ (error).message}`);
    process.exitCode = 1;
  }
}
