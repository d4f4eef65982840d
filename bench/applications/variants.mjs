import assert from 'node:assert/strict';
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

/** Does some work. A server's policy adds a header, so a reply without it shows that the policy saw no request. */
async function exercise(subject) {
  await subject.work(3);
  if (!subject.url) return;
  const reply = await fetch(subject.url);
  await reply.arrayBuffer();
  assert(reply.headers.has('strict-transport-security'), `No policy acted on ${subject.url}.`);
}

/** Those, and the way with everything on. `policies` is that key of stanchion.json. */
export async function allVariants(start, args, cwd, policies) {
  fs.mkdirSync(path.join(cwd, 'logs'), { recursive: true });
  const permissions = await learnPermissions(start, args, { cwd, settings: { policies } }, exercise);
  async function everything(options) {
    const telemetry = { prometheus: `127.0.0.1:${await freePort()}` };
    const config = writeConfig(cwd, { ...EVERYTHING, telemetry, permissions, policies });
    return start([cli, 'run', '--config', config, ...args], { cwd, failOn, ...options });
  }
  return { ...watchdogVariants(start, args, cwd), everything };
}
