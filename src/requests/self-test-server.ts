// Tries faults on a real server in a child process. One is covered if its request fails and the next one is served.
import { spawn } from 'node:child_process';
import http from 'node:http';
import path from 'node:path';
import { ownCode } from '../host/native.js';
import type { Coverage } from '../kernel/coverage.js';

const DEADLINE_MS = 30_000;

export interface Trial {
  /** The body of a handler for each fault. It has `request`, `response`, and `load` for built-in modules. */
  probes: Record<string, string>;
  /** The status that a request with such a fault must get. */
  status: number;
  nodeFlags?: string[];
  variables?: Record<string, string>;
}

/** Starts Node under the preload, with none of the user's settings. */
export function spawnProtected(args: string[], variables: Record<string, string> = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(STANCHION_|NODE_OPTIONS$)/.test(name));
  return spawn(process.execPath, ['--require', path.join(ownCode, 'register.js'), ...args], {
    env: { ...Object.fromEntries(inherited), ...variables },
    // The root folder has no stanchion.json to change the outcome.
    cwd: path.parse(ownCode).root,
    timeout: DEADLINE_MS,
    killSignal: 'SIGKILL',
  });
}

const statusAt = (port: number, route: string): Promise<number | undefined> =>
  new Promise((resolve) => {
    const target = { host: '127.0.0.1', port, path: `/${route}`, agent: false };
    http.get(target, (response) => resolve(response.resume().statusCode)).on('error', () => resolve(undefined));
  });

async function startServer({ probes, nodeFlags = [], variables }: Trial) {
  const program = path.join(__dirname, 'self-test-child.js');
  const child = spawnProtected([...nodeFlags, program, ...Object.values(probes)], variables);
  let stderr = '';
  child.stderr.on('data', (text) => (stderr = (stderr + text).slice(-300)));
  const ended = new Promise<string>((resolve) => {
    child.on('error', ({ message }) => resolve(message));
    child.on('close', (code, signal) => resolve(signal ?? (stderr.trim() || `exit code ${code}`)));
  });
  const port = await new Promise<number>((resolve, reject) => {
    child.stdout.once('data', (text) => resolve(Number(text)));
    void ended.then((why) => reject(new Error(why)));
  });
  return { port, ended, stop: () => child.kill('SIGKILL') };
}

/** A probe that ends the server does not decide for the others, which get a new one. */
export async function tryFaults(trial: Trial): Promise<Coverage[]> {
  const results: Coverage[] = [];
  let server: Awaited<ReturnType<typeof startServer>> | undefined;
  for (const [index, name] of Object.keys(trial.probes).entries()) {
    server ??= await startServer(trial);
    const status = await statusAt(server.port, String(index));
    let detail = status === trial.status ? '' : `its request got ${status ?? 'no answer'}`;
    if ((await statusAt(server.port, 'alive')) !== 200) {
      server.stop();
      detail = `the server ended (${await server.ended})`;
      server = undefined;
    }
    results.push({ status: detail ? 'failed' : 'covered', name, detail });
  }
  server?.stop();
  return results;
}

/** Takes the detail of each thing that no protection can stop, by its name. */
export const uncovered = (gaps: Record<string, string>): Coverage[] =>
  Object.entries(gaps).map(([name, detail]) => ({ status: 'uncovered', name, detail }));
