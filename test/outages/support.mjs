import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { serve } from '../timeouts/support.mjs';
import { HONEST, send } from './cases.mjs';

export const ROUNDS = 20;

export function serveCase(t, { server }, options) {
  const source = `const http = require('http');
    (${server}).listen(0, '127.0.0.1', function () { console.log('port', this.address().port); });`;
  return serve(
    t,
    { 'app.cjs': source },
    { from: path.join(import.meta.dirname, 'packages'), deadlineMs: 300_000, ...options },
  );
}

/** Sends the fault again and again, and an ordinary request after each. */
export async function assertContained(server, { fault, honest = HONEST }, outcome, rounds = ROUNDS) {
  for (let round = 0; round < rounds; round++) {
    const outcomes = [await send(server.port, fault), await send(server.port, honest)];
    assert.deepEqual(outcomes, [outcome, 200], `round ${round}\n${server.output.stderr.slice(-3000)}`);
  }
}

/** A line of /proc/PID/status, in MB. It is 0 for a process that is ending. */
export function statusMb({ child }, field) {
  const status =
    child.exitCode === null && child.signalCode === null ? fs.readFileSync(`/proc/${child.pid}/status`, 'latin1') : '';
  return (new RegExp(`${field}:\\s*(\\d+)`).exec(status)?.[1] ?? 0) / 1024;
}
