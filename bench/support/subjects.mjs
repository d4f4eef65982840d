// The two kinds of measured process: a server that is sent requests, and a worker that is told how much to do.
import { createInterface } from 'node:readline';
import { start } from '../../test/support/child.mjs';
import { HttpClients, request } from './http-clients.mjs';
import { pinnedNode } from './processes.mjs';

const CLIENTS = 32;

const running = new Set();
process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

/** Starts Node, on the measured core if `pinned`, and through the command `wrap`. It ends with this process, or once its stderr matches `failOn`. */
function launch(nodeArgs, { pinned, wrap = [], failOn, env, ...options } = {}) {
  const [command, ...args] = [...wrap, ...(pinned ? pinnedNode : [process.execPath]), ...nodeArgs];
  const program = start(command, args, { deadlineMs: 900_000, env: { NODE_ENV: 'production', ...env }, ...options });
  running.add(program.child.once('exit', () => running.delete(program.child)));
  if (failOn)
    program.waitFor(failOn, 'stderr').then(
      () => program.stop(),
      () => {},
    );
  return { ...program, pid: program.child.pid };
}

/** Starts a server that prints `port N` once it listens on 127.0.0.1. A unit of its work is a request for `url`. */
export async function startServer(nodeArgs, { url = '/', ...options } = {}) {
  const server = launch(nodeArgs, options);
  const port = Number((await server.waitFor(/port (\d+)/))[1]);
  const [clients, requests] = [new HttpClients(port), [request(url)]];
  const explain = (error) => {
    throw new Error(`${error.message}\n${server.output.stderr.slice(-2000)}`);
  };
  return {
    ...server,
    port,
    url: `http://127.0.0.1:${port}${url}`,
    leastUnits: 2 * CLIENTS,
    work: (count) => clients.load({ clients: CLIENTS, count, requests }).catch(explain),
    stop: (signal) => (clients.close(), server.stop(signal)),
  };
}

/** Starts a program that calls `serveWork` of worker.cjs. */
export async function startWorker(nodeArgs, options) {
  const worker = launch(nodeArgs, options);
  const lines = createInterface({ input: worker.child.stdout })[Symbol.asyncIterator]();
  // `reply` explains a worker that has gone.
  worker.child.stdin.on('error', () => {});
  async function reply() {
    if (!(await lines.next()).done) return;
    const { code, signal, stderr } = await worker.done;
    throw new Error(`${nodeArgs.join(' ')} ended with ${signal ?? code}\n${stderr.slice(-2000)}`);
  }
  await reply();
  return { ...worker, work: (units) => (worker.child.stdin.write(`${JSON.stringify(units)}\n`), reply()) };
}
