// Runs the start commands of the manual's Dockerfile and systemd unit, in as much of their setting as needs no engine
// and no manager. It needs root, util-linux and systemd-analyze.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { bodyOf, textOf, untilServing } from '../../test/deploying/support.mjs';
import { freePort, get } from '../../test/operations/support/server.mjs';
import { start } from '../../test/support/child.mjs';
import { packageRoot, readEvents } from '../../test/support/project.mjs';
import { appProject, blocksOf, sandboxConfig } from './recipes.mjs';

const NOBODY = 65_534;
const AS_NOBODY = ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups'];

/** The sample app with its own copies of Node and the package, since another user may not reach the originals. */
function installedApp() {
  const folder = appProject({ 'stanchion.json': sandboxConfig, 'logs/events.jsonl': '' });
  const installed = path.join(folder, 'node_modules/stanchion');
  fs.rmSync(installed);
  for (const part of ['package.json', 'dist', 'prebuilds'])
    fs.cpSync(path.join(packageRoot, part), path.join(installed, part), { recursive: true });
  for (const name of Object.keys(JSON.parse(textOf(path.join(packageRoot, 'package.json'))).dependencies ?? {}))
    fs.cpSync(path.join(packageRoot, 'node_modules', name), path.join(folder, 'node_modules', name), {
      recursive: true,
    });
  // npm makes a package's command executable as it installs.
  fs.chmodSync(path.join(installed, 'dist/cli/main.js'), 0o755);
  fs.cpSync(process.execPath, path.join(folder, 'bin/node'));
  fs.chmodSync(folder, 0o755);
  for (const file of ['logs', 'logs/events.jsonl']) fs.chownSync(path.join(folder, file), NOBODY, NOBODY);
  return folder;
}

const withSandbox = (words, isOn) => words.flatMap((word) => (word === 'run' && isOn ? [word, '--sandbox'] : word));

/** Serves with `command`, and ends it by a SIGTERM to the process that `findPid` gives. */
async function serveAndStop(folder, [command, ...args], isSandboxed, findPid) {
  const port = await freePort();
  const env = { PORT: port, PATH: `${folder}/bin:/usr/bin:/bin` };
  const server = start(command, args, { cwd: folder, env, deadlineMs: 60_000 });
  try {
    await Promise.race([untilServing(port), server.done.then(({ stderr }) => assert.fail(stderr))]);
    assert.equal(await bodyOf(port, '/note'), 'a note');
    assert.equal(await bodyOf(port, '/secret'), 'EACCES');
    assert.equal(await bodyOf(port, '/native'), isSandboxed ? '' : 'a secret');
    assert.equal((await get(port, '/stall')).status, 503);
    process.kill(findPid(server.child.pid, Number(await bodyOf(port, '/pid'))), 'SIGTERM');
    const result = await server.done;
    assert.equal(result.code, 0);
    assert.match(result.stdout, /^closing$/m);
    assert.match(result.stderr, /stanchion: denial: notes/);
    return result;
  } finally {
    await server.stop();
  }
}

export async function checkDocker(report) {
  const words = JSON.parse(/^CMD (.*)/m.exec(blocksOf('dockerfile')[0])[1]);
  const folder = installedApp();
  const firstProcess = (outer, inner) => {
    assert.equal(inner, 1);
    const childOf = (pid) => textOf(`/proc/${pid}/task/${pid}/children`).trim().split(' ').map(Number);
    return childOf(childOf(outer).find((pid) => textOf(`/proc/${pid}/comm`) === 'unshare\n'))[0];
  };
  for (const isSandboxed of [false, true]) {
    await report(`CMD as process 1${isSandboxed ? ', in the sandbox' : ''}`, async () => {
      // A container's stdout is a pipe that belongs to its user, where Node gives a child a socket.
      const script = `{ [ -p /dev/stdout ] && chown ${NOBODY} /dev/stdout; exec unshare --pid --kill-child --mount-proc "$@"; } | cat`;
      const command = [
        'bash',
        '-o',
        'pipefail',
        '-c',
        script,
        'bash',
        ...AS_NOBODY,
        ...withSandbox(words, isSandboxed),
      ];
      const { stdout } = await serveAndStop(folder, command, isSandboxed, firstProcess);
      assert.match(stdout, /^\{"v":1,.*"type":"timeout"/m);
    });
  }
}

export async function checkSystemd(report) {
  const folder = installedApp();
  const unit = blocksOf('ini')[0]
    .replace('/usr/bin/node', `${folder}/bin/node`)
    .replace('/srv/app', folder)
    .replace('/var/log/app', `${folder}/logs`);
  await report('systemd-analyze verify', async () => {
    fs.writeFileSync(path.join(folder, 'app.service'), unit);
    const { code, stderr } = await start('systemd-analyze', ['verify', './app.service'], { cwd: folder }).done;
    assert.deepEqual([code, stderr], [0, '']);
  });
  const words = /^ExecStart=(.*)/m.exec(unit)[1].split(' ');
  const mainProcess = (outer, inner) => (assert.equal(inner, outer), outer);
  for (const isSandboxed of [false, true]) {
    await report(`ExecStart${isSandboxed ? ', in the sandbox' : ''}`, async () => {
      const log = path.join(folder, 'logs/events.jsonl');
      fs.rmSync(log);
      const command = [...AS_NOBODY, '--no-new-privs', ...withSandbox(words, isSandboxed)];
      await serveAndStop(folder, command, isSandboxed, mainProcess);
      assert.ok(readEvents(log).some(({ type }) => type === 'timeout'));
    });
  }
}
