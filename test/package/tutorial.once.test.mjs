// Runs the commands of docs/tutorial.md as they are written there, and checks that each prints what the page shows.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { freePort } from '../operations/support/server.mjs';
import { installPackages } from '../../scripts/build/packages.mjs';
import { start } from '../support/child.mjs';
import { packageRoot, project } from '../support/project.mjs';
import { consoleLines, patternOf } from './pages.mjs';

const checkout = path.resolve(import.meta.dirname, '../..');
const example = path.join(checkout, 'examples/app');
const readJson = (file) => JSON.parse(fs.readFileSync(file));
const manifest = readJson(`${packageRoot}/package.json`);

/** A clone as `npm run release` leaves it. That build takes minutes, so the tarball is made of the package under test. */
function cloneWithTarball() {
  const clone = path.join(project(), 'stanchion');
  const isSource = (file) => !/^(node_modules|logs|stanchion\.json|events\.jsonl)$/.test(path.basename(file));
  fs.cpSync(example, path.join(clone, 'examples/app'), { recursive: true, filter: isSource });
  // tar fails if a folder changes under it, as dist/ does when another test writes a cache of compiled code there.
  const stage = project();
  for (const entry of ['package.json', 'dist', 'prebuilds']) {
    const options = { recursive: true, filter: (file) => !file.endsWith('.cache') };
    fs.cpSync(path.join(packageRoot, entry), path.join(stage, 'package', entry), options);
  }
  execFileSync('tar', ['-cf', path.join(clone, `stanchion-${manifest.version}.tgz`), '-C', stage, 'package']);
  return clone;
}

/** Puts in place all that npm would download, so that the install needs no registry. */
function supplyDownloads(folder) {
  installPackages(example);
  execFileSync('cp', ['-a', `${example}/node_modules`, folder]);
  const lock = readJson(`${folder}/package-lock.json`);
  const { packages } = readJson(`${checkout}/package-lock.json`);
  for (const name of Object.keys(manifest.dependencies)) {
    const place = `node_modules/${name}`;
    lock.packages[place] = packages[place];
    fs.cpSync(path.join(checkout, place), path.join(folder, place), { recursive: true });
  }
  fs.writeFileSync(`${folder}/package-lock.json`, JSON.stringify(lock));
}

/** Starts a command as a terminal would: with one stream of output, and in a process group that Ctrl-C can reach. */
function type(command, options) {
  const running = start('bash', ['-c', `exec 2>&1; ${command}`], { ...options, detached: true, deadlineMs: 120_000 });
  return { ...running, signal: (name) => process.kill(-running.child.pid, name) };
}

// A command's deadline ends only npx, and not the server under it. This limit leads to the clean-up, which ends both.
test('the tutorial works as written', { timeout: 240_000 }, async (t) => {
  const [PORT, API_PORT] = [await freePort(), await freePort()].map(String);
  const env = {
    PORT,
    API_PORT,
    PATH: `${path.dirname(process.execPath)}${path.delimiter}${process.env.PATH}`,
    npm_config_offline: 'true',
    npm_config_audit: 'false',
    npm_config_update_notifier: 'false',
  };
  let cwd = cloneWithTarball();
  /** The server that is running, and the command whose output the page is showing. */
  let server, shown;
  t.after(() => server?.signal('SIGKILL'));

  for (const { line, startsBlock } of consoleLines('docs/tutorial.md')) {
    // A block that begins with no command shows the server's terminal.
    if (startsBlock) shown = server;
    if (line === '^C') {
      server.signal('SIGINT');
      assert.equal((await server.done).hung, false);
      [shown, server] = [server, undefined];
    } else if (!line.startsWith('$ ')) {
      await shown.waitFor(patternOf(line.replace(/\b3000\b/, PORT).replace(/\b3001\b/, API_PORT)));
    } else if (line.startsWith('$ cd ')) {
      cwd = path.resolve(cwd, line.slice('$ cd '.length));
    } else if (line.endsWith(' server.js')) {
      shown = server = type(line.slice(2), { cwd, env });
    } else {
      if (line.startsWith('$ npm install')) supplyDownloads(cwd);
      shown = type(line.slice(2), { cwd, env });
      const { code, stdout } = await shown.done;
      assert.equal(code, 0, `${line}\n${stdout}${server?.output.stdout ?? ''}`);
    }
  }
  // The page ends with the enforcing server, which must have denied the attack and nothing that was honest.
  const denials = shown.output.stdout.match(/^stanchion: denial: .*/gm);
  assert.deepEqual(
    denials.map((denial) => denial.includes('private/secret.txt')),
    [true],
    shown.output.stdout,
  );
});
