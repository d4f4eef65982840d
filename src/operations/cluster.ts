import type { Cluster, Worker } from 'node:cluster';
import { whenBuiltinLoads } from '../host/builtins.js';
import { pm2 } from '../host/pm2.js';

// Node delivers a message whose `cmd` starts with NODE_ as 'internalMessage', so the program's listeners never see it.
const commandFor = (topic: string): string => `NODE_STANCHION_${topic}`;

interface Envelope<Body> {
  cmd?: string;
  body: Body;
}

export interface PrimarySide<Body> {
  send(worker: Worker, body: Body): void;
  workers(): Worker[];
}

/** In a cluster's primary, calls `setUp` when the first worker is forked. It returns the handler of messages. */
export function asPrimary<Body>(
  topic: string,
  setUp: (primary: PrimarySide<Body>) => (worker: Worker, body: Body) => void,
): void {
  const cmd = commandFor(topic);
  whenBuiltinLoads<Cluster>('cluster', (cluster) => {
    if (!cluster.isPrimary) return;
    let handle: ReturnType<typeof setUp> | undefined;
    cluster.on('fork', (worker) => {
      handle ??= setUp({
        // With a callback, a failure to send is not an 'error' event.
        send: (to, body) => void (to.isConnected() && to.process.send({ cmd, body }, Boolean)),
        workers: () => Object.values(cluster.workers ?? {}) as Worker[],
      });
      worker.process.on('internalMessage', (message: Envelope<Body>) => {
        if (message.cmd === cmd) handle!(worker, message.body);
      });
    });
  });
}

/**
 * In a cluster's worker, returns the function that sends to the primary. Elsewhere, undefined. In pm2's cluster
 * mode the primary is its daemon, which never answers, so each worker stands alone.
 */
export function asWorker<Body>(topic: string, handle: (body: Body) => void): ((body: Body) => void) | undefined {
  if (pm2?.isCluster || !process.send || !(require('node:cluster') as Cluster).isWorker) return undefined;
  const cmd = commandFor(topic);
  process.on('internalMessage', (message: Envelope<Body>) => {
    if (message.cmd === cmd) handle(message.body);
  });
  return (body) => void (process.connected && process.send!({ cmd, body }, Boolean));
}
