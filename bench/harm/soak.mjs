// Drives the harm soak from outside the server, so that a crash or a hang is a fault like any other.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { packages } from '../../test/harm/support/programs.mjs';
import { cli, start } from '../../test/support/child.mjs';
import { project } from '../../test/support/project.mjs';

const BUDGET = '5ms';
const PATIENCE_MS = 5000;
const DAY_MS = 86_400_000;
const FILES = ['server.cjs', 'subjects.cjs', 'aims.cjs'];

/** A round depends on nothing but the seed and its number. */
function diceFor(seed, number) {
  const bytes = createHash('sha256').update(`${seed} ${number}`).digest();
  return Array.from({ length: 5 }, (_, index) => bytes.readUInt32BE(index * 4) / 2 ** 32);
}

async function startServer(node, env) {
  const files = FILES.map((name) => [name, fs.readFileSync(path.join(import.meta.dirname, name))]);
  const cwd = project(Object.fromEntries(files), { packages });
  const server = start(node, [cli, 'run', '--timeout', BUDGET, FILES[0]], { cwd, env, deadlineMs: DAY_MS });
  const { port, subjects, aims } = JSON.parse((await server.waitFor(/^\{.*\}$/m))[0]);
  const agent = new http.Agent({ keepAlive: true });
  const ask = (route, order) =>
    new Promise((resolve) => {
      const headers = { order: JSON.stringify(order) };
      const request = http.get({ host: '127.0.0.1', port, path: route, agent, headers, timeout: PATIENCE_MS });
      request.on('timeout', () => request.destroy(new Error('no answer')));
      request.on('error', ({ message }) => resolve({ status: 0, text: message }));
      request.on('response', async (response) => {
        const chunks = await response.toArray().catch(({ message }) => [message]);
        resolve({ status: response.statusCode, text: chunks.join('') });
      });
    });
  return { ...server, subjects, aims, ask, opened: new Set() };
}

async function faultIn(server, order, problem) {
  const { text: details } = await server.ask('/describe', order);
  const { stderr } = await server.stop();
  return { fault: { ...order, problem, details, stderr: stderr.slice(-2000) } };
}

async function playRound(server, order) {
  server.output.stderr = '';
  if (!server.opened.has(order.subject)) {
    const { status, text } = await server.ask('/open', order);
    if (status !== 200) return faultIn(server, order, `opening: ${text}`);
    server.opened.add(order.subject);
  }
  const attack = await server.ask('/attack', order);
  if (attack.status === 0) return faultIn(server, order, `the attacker: ${attack.text}`);
  const next = await server.ask('/next', order);
  return next.status === 200 ? JSON.parse(next.text) : faultIn(server, order, `the next client: ${next.text}`);
}

/**
 * Plays rounds until `count` timeouts have been thrown, or there are `maxFaults`. `env` names the databases, and
 * `only` may name subjects and aims. After a fault the server is replaced, so that each is counted once.
 */
export async function soak({ count, seed, env, node = process.execPath, only = [], maxFaults = 50, onFault }) {
  const totals = { rounds: 0, thrown: 0, leftToFinish: 0, thrownIn: {}, faults: [] };
  let server = await startServer(node, env);
  const narrow = (names) =>
    names.some((name) => only.includes(name)) ? names.filter((name) => only.includes(name)) : names;
  const [subjects, aims] = [narrow(server.subjects), narrow(server.aims)];
  try {
    const unknown = only.find((name) => !subjects.includes(name) && !aims.includes(name));
    if (unknown)
      throw new Error(`There is no ${unknown}. Choose from: ${[...server.subjects, ...server.aims].join(', ')}.`);
    // Some aims seldom draw an error, so a run of those alone ends by its rounds.
    while (totals.thrown < count && totals.rounds < 3 * count && totals.faults.length < maxFaults) {
      const number = totals.rounds++;
      const [aimDie, ...dice] = diceFor(seed, number);
      const [subject, aim] = [subjects[number % subjects.length], aims[Math.floor(aimDie * aims.length)]];
      const { fault, timeouts = 0, thrown = 0 } = await playRound(server, { number, subject, aim, dice });
      totals.thrown += thrown;
      totals.leftToFinish += timeouts - thrown;
      totals.thrownIn[subject] = (totals.thrownIn[subject] ?? 0) + thrown;
      if (!fault) continue;
      totals.faults.push(fault);
      onFault?.(fault);
      server = await startServer(node, env);
    }
  } finally {
    await server.stop();
  }
  return totals;
}
