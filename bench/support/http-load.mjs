import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { startNode } from '../../test/support/child.mjs';
import { cpuSeconds, median } from './measure.mjs';

/** Starts a server that prints `port N` once it listens on 127.0.0.1. */
export async function startServer(nodeArgs, options) {
  const server = startNode(nodeArgs, { deadlineMs: 600_000, ...options });
  return { ...server, port: Number((await server.waitFor(/port (\d+)/))[1]) };
}

/** Loads a server with wrk, and gives the requests served for each CPU second that it used. */
export async function requestsPerCpuSecond(server, { path = '/', seconds = 2, connections = 32 } = {}) {
  const before = cpuSeconds(server.child.pid);
  const args = ['-t1', `-c${connections}`, `-d${seconds}s`, `http://127.0.0.1:${server.port}${path}`];
  const { stdout } = await promisify(execFile)('wrk', args);
  if (stdout.includes('Non-2xx')) throw new Error(`some requests failed:\n${stdout}`);
  return /(\d+) requests in/.exec(stdout)[1] / (cpuSeconds(server.child.pid) - before);
}

/**
 * Compares servers, given as functions that start them, to the first. Each round has fresh processes, which are
 * loaded at the same time so that they share whatever else the machine is doing.
 */
export async function compareServers(starters, { rounds = 5, warmUpSeconds = 4, ...load } = {}) {
  const names = Object.keys(starters);
  const results = [];
  for (let round = 0; round < rounds; round++) {
    const servers = await Promise.all(names.map((name) => starters[name]()));
    try {
      const measure = (options) => Promise.all(servers.map((server) => requestsPerCpuSecond(server, options)));
      await measure({ ...load, seconds: warmUpSeconds });
      results.push(await measure({ seconds: 4, ...load }));
    } finally {
      await Promise.all(servers.map((server) => server.stop()));
    }
  }
  return names.map((name, index) => {
    const ratios = results.map((rates) => rates[index] / rates[0]);
    const value = median(results.map((rates) => rates[index]));
    return { name, value, ratio: median(ratios), low: Math.min(...ratios), high: Math.max(...ratios) };
  });
}
