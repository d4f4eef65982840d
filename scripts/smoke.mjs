// node scripts/smoke.mjs TARBALL [PLATFORM...] [--lines 22,24]
// Runs a release on each platform, in a small root file system of its own. docs/releasing.md says what it needs.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { PLATFORMS } from './build/cross-tools.mjs';
import { fail, run } from './build/tools.mjs';
import { nodeFor, rootFor } from './smoke/systems.mjs';

const DEADLINE_MS = 15 * 60_000;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { lines: { type: 'string', default: '24' } },
});
const [tarball = fail('name the tarball that `npm run release` wrote.'), ...names] = positionals;
const known = PLATFORMS.map(({ name }) => name);
const platforms = (names.length > 0 ? names : known).map(
  (name) => PLATFORMS[known.indexOf(name)] ?? fail(`there is no platform ${name}. Choose from: ${known.join(', ')}.`),
);

const app = fs.mkdtempSync(path.join(os.tmpdir(), 'stanchion-smoke-'));
process.on('exit', () => fs.rmSync(app, { recursive: true, force: true }));
fs.writeFileSync(path.join(app, 'package.json'), '{}');
run('npm', ['install', '--silent', path.resolve(tarball)], { cwd: app });
fs.copyFileSync(path.join(import.meta.dirname, 'smoke/checks.mjs'), path.join(app, 'checks.mjs'));

const NAMESPACES = ['--map-root-user', '--mount', '--pid', '--fork', '--kill-child'];
const enter = path.join(import.meta.dirname, 'smoke/enter.sh');
for (const platform of platforms) {
  const root = rootFor(platform);
  const emulated = platform.arch === process.arch ? '' : platform.cpu;
  for (const line of values.lines.split(',')) {
    console.log(`\n${platform.name}${emulated && ' under qemu'}, Node ${line}`);
    const node = nodeFor(platform, line);
    if (!node) {
      console.log('  not run: no such Node is published');
      continue;
    }
    const args = [
      ...NAMESPACES,
      'sh',
      enter,
      root,
      node.folder,
      app,
      emulated,
      `/opt/${node.binary}`,
      '/app/checks.mjs',
    ];
    const { status, signal, error } = spawnSync('unshare', args, {
      stdio: 'inherit',
      timeout: DEADLINE_MS,
      killSignal: 'SIGKILL',
    });
    if (status === 0) continue;
    console.log(`  FAILED: ${error?.message ?? signal ?? `exit ${status}`}`);
    process.exitCode = 1;
  }
}
