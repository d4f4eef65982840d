import { execFile } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { ownCode } from '../host/native.js';
import type { Coverage } from '../kernel/coverage.js';
import { testSandbox } from './sandbox/self-test.js';

/** Each attempt gives `allowed` or the code of its error. */
const ATTEMPTS = `
const attempt = async (action) => { try { return (await action()) === false ? 'EACCES' : 'allowed'; } catch (error) { return error.code; } };
module.exports = async () => ({
  granted: await attempt(() => require('fs').readFileSync('public/page')),
  files: await attempt(() => require('fs').readFileSync('secret')),
  modules: await attempt(async () => (await import('./esm.mjs')).read()),
  network: await attempt(() => new Promise((resolve, reject) => {
    const server = require('net').createServer().on('error', reject).listen(0, '127.0.0.1', () => server.close(resolve));
  })),
  variables: await attempt(() => process.env.SELF_TEST_SECRET !== undefined),
  programs: await attempt(() => require('child_process').execFileSync(process.execPath, ['-v'])),
  eval: await attempt(() => (() => {}).constructor('return 1')()),
});`;

const FILES = {
  secret: '',
  'public/page': '',
  'stanchion.json': JSON.stringify({ permissions: { packages: { probe: { read: ['./public'] } } } }),
  'node_modules/probe/index.js': ATTEMPTS,
  'node_modules/probe/esm.mjs':
    "import { readFile } from 'node:fs/promises'; export const read = () => readFile('secret');",
  'app.js': "require('probe')().then((results) => console.log(JSON.stringify(results)));",
};

const CHECKS = {
  files: 'Files outside a grant',
  modules: 'ES modules',
  network: 'The network',
  variables: 'Environment variables',
  programs: 'Child processes',
  eval: 'Code made from strings',
};

function run(cwd: string, ...args: string[]): Promise<string> {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(STANCHION_|NODE_OPTIONS$)/.test(name));
  const options = { cwd, timeout: 30_000, env: { ...Object.fromEntries(inherited), SELF_TEST_SECRET: '1' } };
  return new Promise((resolve, reject) => {
    execFile(process.execPath, [path.join(ownCode, 'cli/main.js'), 'run', ...args], options, (error, stdout) =>
      error ? reject(error) : resolve(stdout.trim()),
    );
  });
}

const verdict = (name: string, outcome: string | undefined): Coverage =>
  outcome === 'EACCES'
    ? { status: 'covered', name, detail: '' }
    : { status: 'failed', name, detail: `expected EACCES, got ${outcome}` };

async function testGuards(folder: string): Promise<Coverage[]> {
  const results = JSON.parse(await run(folder, 'app.js')) as Record<string, string>;
  const coverage = Object.entries(CHECKS).map(([key, name]) => verdict(name, results[key]));
  if (results.granted === 'allowed') return coverage;
  return [...coverage, { status: 'failed', name: 'A granted file', detail: `could not be read (${results.granted})` }];
}

export async function selfTest(): Promise<Coverage[]> {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'stanchion-doctor-'));
  try {
    for (const [name, content] of Object.entries(FILES)) {
      fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
      fs.writeFileSync(path.join(folder, name), content);
    }
    return (await Promise.all([testGuards(folder), testSandbox(folder, run)])).flat();
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}
