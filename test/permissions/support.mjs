import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { createRequire } from 'node:module';
import { node, stanchion } from '../support/child.mjs';
import { packageRoot, project, readEvents } from '../support/project.mjs';

export const thirdParty = path.join(import.meta.dirname, 'packages');
export const fixture = (name) => fs.readFileSync(path.join(import.meta.dirname, 'fixtures', name), 'utf8');
export const internal = (file) => createRequire(import.meta.url)(path.join(packageRoot, 'dist', file));
export const policy = (packages, rest) => ({ permissions: { packages, ...rest } });
export const denialsIn = (cwd) => readEvents(path.join(cwd, 'events.jsonl')).filter(({ type }) => type === 'denial');
export const readPolicy = (cwd) => internal('config/file.js').loadConfig(path.join(cwd, 'stanchion.json')).permissions;

export const learned = (cwd) =>
  JSON.parse(
    JSON.stringify(readPolicy(cwd).packages, (_, value) => (value instanceof Map ? Object.fromEntries(value) : value)),
  );

export async function learn(cwd, args = ['app.js'], env = {}) {
  const result = await stanchion(['learn', ...args], { cwd, env });
  assert.equal(result.code, 0, result.stderr);
  return result;
}

/** A loaded machine must not turn a slow step into a timeout. */
export const RUN = ['run', '--timeout', '30s', '--task-timeout', '30s', '--log', 'events.jsonl'];

/** The JSON that a program printed last. */
export function printed({ code, stdout, stderr }) {
  assert.equal(code, 0, stderr);
  return JSON.parse(stdout.trim().split('\n').at(-1));
}

export const runApp = async (cwd, flags = [], options = {}) =>
  printed(await stanchion([...RUN, ...flags, options.entry ?? 'app.js'], { cwd, ...options }));
export const runPlain = async (cwd, options = {}) =>
  printed(await node([options.entry ?? 'app.js'], { cwd, ...options }));

/**
 * A project whose package `probe` is the fixture `name`. The fixture exports a function that gives a table of
 * attempts, and the app prints how each ended: `ok`, or an error's code.
 */
export function probeProject(name, files = {}) {
  return project({ 'node_modules/probe/index.js': fixture(name), 'app.js': fixture('attempt-all.cjs'), ...files });
}

/** Asserts that every attempt ended as `expected`, or as `exceptions` says. */
export function assertAll(outcomes, expected, exceptions = {}) {
  assert.ok(Object.keys(outcomes).length > 0);
  const wanted = Object.fromEntries(Object.keys(outcomes).map((name) => [name, exceptions[name] ?? expected]));
  assert.deepEqual(outcomes, wanted);
}
