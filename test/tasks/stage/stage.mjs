import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { start } from '../../support/child.mjs';
import { needs } from '../../support/needs.mjs';
import { project } from '../../support/project.mjs';

const NAMESPACES = ['--map-root-user', '--mount', '--net'];

/** A reason to skip tests that need the stage, or false. */
export const noStage = needs('namespaces', 'ip', 'fuse').skip;

/**
 * Opens private namespaces with a FUSE mount that can stall and a DNS tarpit. `backing` is the folder that `mount`
 * mirrors. `startNode` runs Node inside, and `release` lets every stalled file operation go ahead.
 */
export async function openStage() {
  const folder = project();
  const [backing, mount, daemon] = ['backing', 'mount', 'stalling-fs'].map((name) => path.join(folder, name));
  [backing, mount].forEach((name) => fs.mkdirSync(name));
  const flags = execFileSync('pkg-config', ['--cflags', '--libs', 'fuse3'], { encoding: 'utf8' }).trim().split(' ');
  execFileSync('cc', [path.join(import.meta.dirname, 'stalling-fs.c'), '-o', daemon, ...flags]);

  const script = path.join(import.meta.dirname, 'holder.mjs');
  const holder = start('unshare', [...NAMESPACES, process.execPath, script, folder, daemon], { deadlineMs: 600_000 });
  const [, server] = await holder.waitFor(/ready (\d+)/);
  const enter = ['--target', holder.child.pid, '--user', '--mount', '--net', '--preserve-credentials'];
  const variables = { STAGE_BACKING: backing, STAGE_MOUNT: mount, STAGE_SERVER: server };
  return {
    backing,
    mount,
    startNode: (args, { cwd = folder, env, ...options } = {}) =>
      start('nsenter', [...enter, 'env', '-C', cwd, process.execPath, ...args], {
        ...options,
        env: { ...variables, ...env },
      }),
    release: () => process.kill(Number(server), 'SIGUSR1'),
    close: () => (holder.child.stdin.end(), holder.done),
  };
}
