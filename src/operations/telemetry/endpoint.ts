import type { Worker } from 'node:cluster';
import { EventEmitter } from 'node:events';
import { isMainThread } from '../../host/workers.js';
import { warn } from '../../kernel/events.js';
import { asPrimary, asWorker } from '../cluster.js';
import { onceServing } from '../serving.js';
import { after } from '../schedule.js';
import { Births } from './births.js';
import { type Snapshot, mergeSnapshots, takeSnapshot } from './metrics.js';
import { PROMETHEUS_CONTENT_TYPE, formatPrometheus } from './prometheus.js';

const TOPIC = 'METRICS';
const PUSH_MS = 1000;
const RETRY_MS = 5000;
const UNANSWERED_PUSHES = 10;

interface ListenAddress {
  host: string;
  port: number;
}

function serve({ host, port }: ListenAddress, read: () => Snapshot): void {
  const births = new Births();
  const server = process.getBuiltinModule('node:http').createServer((request, response) => {
    if (request.url?.split('?')[0] !== '/metrics') return void response.writeHead(404).end();
    const { headers, socket } = request;
    const scraper = `${socket.remoteAddress} ${headers['user-agent']?.slice(0, 100)}`;
    const snapshot = births.show(read(), scraper, 'x-prometheus-scrape-timeout-seconds' in headers);
    response.writeHead(200, { 'content-type': PROMETHEUS_CONTENT_TYPE }).end(formatPrometheus(snapshot));
  });
  // This skips the request gates: a scraper must get through even when its address is banned.
  server.emit = EventEmitter.prototype.emit;
  // A worker of pm2's would otherwise have the daemon listen for it.
  const listen = (): void => void server.listen({ host, port, exclusive: true }).unref();
  server.on('connection', (socket) => socket.unref());
  server.on('error', ({ code }: NodeJS.ErrnoException) => {
    const problem = `Cannot serve metrics on ${host}:${port} (${code}).`;
    warn('STANCHION_METRICS_UNAVAILABLE', `${problem} Free the port, or change telemetry.prometheus.`);
    // During a restart, the old process holds the port for a while.
    if (!server.listening) after(RETRY_MS, listen);
  });
  listen();
}

function pushToPrimary(): boolean {
  let unanswered = 0;
  const send = asWorker<Snapshot | null>(TOPIC, () => (unanswered = -Infinity));
  if (!send) return false;
  const push = (): void => {
    send(takeSnapshot());
    if (++unanswered <= UNANSWERED_PUSHES) return after(PUSH_MS, push);
    const remedy = 'Start it under Stanchion too, or serve prometheusText() from the program.';
    warn('STANCHION_METRICS_UNAVAILABLE', `The cluster's primary does not serve its workers' metrics. ${remedy}`);
  };
  after(PUSH_MS, push);
  return true;
}

/** Serves /metrics. In a cluster the primary does, for all its workers together. */
export function installMetricsEndpoint(address: ListenAddress): void {
  if (!isMainThread || pushToPrimary()) return;
  const workers = new Map<Worker, Snapshot>();
  let ended: Snapshot = { series: {}, durations: { boundsMs: [], counts: [], sumMs: 0 } };
  const read = (): Snapshot => {
    for (const [worker, last] of workers) {
      if (worker.isConnected()) continue;
      // Counters must not fall when a worker ends.
      ended = mergeSnapshots(ended, last, true);
      workers.delete(worker);
    }
    return [ended, ...workers.values()].reduce((all, one) => mergeSnapshots(all, one), takeSnapshot());
  };

  let serving = false;
  const start = (): void => {
    if (!serving) serve(address, read);
    serving = true;
  };
  onceServing(start);
  asPrimary<Snapshot | null>(TOPIC, (primary) => {
    start();
    return (worker, snapshot) => {
      if (!snapshot || !worker.isConnected()) return;
      if (!workers.has(worker)) {
        primary.send(worker, null);
        worker.once('disconnect', read);
      }
      workers.set(worker, snapshot);
    };
  });
}
