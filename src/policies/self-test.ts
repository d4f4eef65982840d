import { execFile } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { ownCode } from '../host/native.js';
import type { Coverage } from '../kernel/coverage.js';

const LIBRARIES = {
  'library.cjs': "exports.list = () => require('fs').readdirSync('.');",
  'library.mjs': "import { readdirSync } from 'fs'; export const list = () => readdirSync('.');",
};

/** Each sets `list`, which must then be refused while the program's own `fs` still works. */
const CHECKS = {
  safeRequire: "const { list } = safeRequire('./library.cjs', policy);",
  safeImport: "const { list } = await safeImport('./library.mjs', policy);",
  revoke: `const library = safeRequire('./library.cjs', new Policy({ membrane: true })), { list } = library;
    list();
    revoke(library);`,
};

const programFor = (check: string): string => `
  const { Policy, revoke, safeImport, safeRequire } = require(${JSON.stringify(`${ownCode}index.js`)});
  const policy = new Policy().before('fs.readdirSync').deny();
  (async () => {
    ${check}
    require('fs').readdirSync('.');
    require('assert').throws(list, { name: 'PermissionError' });
  })();`;

export async function selfTest(): Promise<Coverage[]> {
  const cwd = fs.mkdtempSync(path.join(os.tmpdir(), 'stanchion-doctor-'));
  const options = { cwd, env: { ...process.env, NODE_OPTIONS: '' }, timeout: 20_000, killSignal: 'SIGKILL' } as const;

  async function run([name, check]: [string, string]): Promise<Coverage> {
    fs.writeFileSync(path.join(cwd, `${name}.cjs`), programFor(check));
    try {
      await promisify(execFile)(process.execPath, [`${name}.cjs`], options);
      return { status: 'covered', name, detail: '' };
    } catch (error) {
      const { stderr = '', message } = error as Error & { stderr?: string };
      return { status: 'failed', name, detail: /^\w*Error.*/m.exec(stderr)?.[0] ?? message };
    }
  }

  try {
    for (const [name, source] of Object.entries(LIBRARIES)) fs.writeFileSync(path.join(cwd, name), source);
    return await Promise.all(Object.entries(CHECKS).map(run));
  } finally {
    fs.rmSync(cwd, { recursive: true, force: true });
  }
}
