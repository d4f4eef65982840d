import { spawn } from 'node:child_process';
import path from 'node:path';
import { packageRoot } from './project.mjs';

export const cli = path.join(packageRoot, 'dist/cli/main.js');

/**
 * Starts a program that is killed at its deadline. `done` resolves to
 * { code, signal, stdout, stderr, hung }; `waitFor(pattern)` resolves to the first match in its output.
 */
export function start(command, args, { deadlineMs = 30_000, env, input, ...options } = {}) {
  const { NODE_TEST_CONTEXT: _, ...inherited } = process.env;
  const child = spawn(command, args, { ...options, env: { ...inherited, ...env } });
  const output = { stdout: '', stderr: '' };
  let hung = false;
  const deadline = setTimeout(() => {
    hung = true;
    child.kill('SIGKILL');
  }, deadlineMs);
  for (const name of ['stdout', 'stderr'])
    child[name]?.setEncoding('utf8').on('data', (text) => (output[name] += text));
  if (input !== undefined) child.stdin.end(input);

  const done = new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (code, signal) => resolve({ code, signal, ...output, hung }));
  }).finally(() => clearTimeout(deadline));

  const waitFor = (pattern, stream = 'stdout') =>
    new Promise((resolve, reject) => {
      const look = () => {
        const match = pattern.exec(output[stream]);
        if (!match) return;
        child[stream].off('data', look);
        resolve(match);
      };
      child[stream].on('data', look);
      look();
      done.then(() => reject(new Error(`ended before printing ${pattern}\n${output.stdout}${output.stderr}`)), reject);
    });

  const stop = (signal = 'SIGKILL') => (child.kill(signal), done);
  return { child, output, done, waitFor, stop };
}

export const startNode = (args, options) => start(process.execPath, args, options);
export const startStanchion = (args, options) => startNode([cli, ...args], options);
export const node = (args, options) => startNode(args, options).done;
export const stanchion = (args, options) => startStanchion(args, options).done;
