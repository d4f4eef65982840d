import fs from 'node:fs';
import path from 'node:path';
import { freePort } from '../../test/operations/support/server.mjs';
import { cli } from '../../test/support/child.mjs';
import { learnPermissions } from '../support/learn.mjs';

const EVERYTHING = { log: 'logs/events.jsonl', timeouts: { trackRequests: true }, offenders: {} };
let configs = 0;

function writeConfig(cwd, settings) {
  const name = `config-${configs++}.json`;
  fs.writeFileSync(path.join(cwd, name), JSON.stringify(settings));
  return name;
}

/** A guard that fired, or one that is off, would make the figure that of something else. */
const failOn = /^stanchion: |STANCHION_/m;

/** The ways to run a program with the timeouts alone. `start` is `startServer` or `startWorker`. */
export function watchdogVariants(start, args, cwd) {
  const variant = (prefix) => (options) => start([...prefix, ...args], { cwd, failOn, ...options });
  return { plain: variant([]), lazy: variant([cli, 'run']), precise: variant([cli, 'run', '--watchdog', 'precise']) };
}

/** Those, and the way with everything on. */
export async function allVariants(start, args, cwd) {
  fs.mkdirSync(path.join(cwd, 'logs'), { recursive: true });
  const permissions = await learnPermissions(start, args, { cwd }, (subject) => subject.work(3));
  async function everything(options) {
    const telemetry = { prometheus: `127.0.0.1:${await freePort()}` };
    const config = writeConfig(cwd, { ...EVERYTHING, telemetry, permissions });
    return start([cli, 'run', '--config', config, ...args], { cwd, failOn, ...options });
  }
  return { ...watchdogVariants(start, args, cwd), everything };
}
