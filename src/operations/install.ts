// Turns on what an operator sees and sets: the logs, bans, budgets by route and telemetry. Most of these only subscribe
// to the guards' events. An event may be published in the middle of a stall, so subscribers do the least that they can
// at once, and leave the rest for a later callback.
import type { Cluster } from 'node:cluster';
import type { Settings } from '../config/settings.js';
import { whenBuiltinLoads } from '../host/builtins.js';
import { interrupt } from '../host/interrupt.js';
import { pm2 } from '../host/pm2.js';
import { isMainThread } from '../host/thread.js';
import { warn } from '../kernel/events.js';
import { TerminalLog } from './log/terminal.js';
import { withoutSecrets } from './secrets.js';
import { later, subscribeSafely } from './schedule.js';
import { countEvent } from './telemetry/counters.js';
import { keepRequestContexts } from './telemetry/request-context.js';

/** Runs first, so that other features' start-up warnings are logged. */
export function installLogging({ log, callbackMs, config }: Settings): void {
  const logs: Pick<TerminalLog, 'record' | 'flush'>[] = [new TerminalLog()];
  const atExit: (() => void)[] = [];
  if (log !== undefined) {
    const { FileLog } = require('./log/file.js') as typeof import('./log/file.js');
    const { durationsPublisher } = require('./log/durations.js') as typeof import('./log/durations.js');
    const { loopTimePublisher } = require('./log/loop-time.js') as typeof import('./log/loop-time.js');
    const { publishPeriodically } = require('./log/periodic.js') as typeof import('./log/periodic.js');
    logs.unshift(new FileLog(log, isMainThread ? interrupt().aimLastWords : undefined));
    if (isMainThread) (require('./log/exit.js') as typeof import('./log/exit.js')).logUncleanEnds();
    atExit.push(publishPeriodically([durationsPublisher(callbackMs), loopTimePublisher(config.offenders)]));
  }
  subscribeSafely(countEvent);
  let exiting = false;
  for (const sink of logs) {
    const retry = subscribeSafely((event) => {
      sink.record(withoutSecrets(event));
      // The program's own exit listeners run after ours, and no timer follows them.
      if (exiting) sink.flush();
    });
    atExit.push(retry, () => sink.flush());
  }
  process.on('exit', () => {
    atExit.forEach((step) => step());
    exiting = true;
  });
}

function spareKeepAliveAfterStalls(): void {
  let keepAlive: typeof import('./keep-alive.js') | undefined;
  subscribeSafely(({ type, kind, enforced }) => {
    // The collections that come before a MemoryError can hold the loop for seconds.
    const isStall = type === 'memory' || (type === 'timeout' && kind !== 'task');
    if (!isStall || !enforced) return;
    if (keepAlive) keepAlive.noteStall();
    else later(() => (keepAlive = require('./keep-alive.js') as typeof import('./keep-alive.js')).noteStall());
  });
}

/** The program may load Sentry at any time. In audit mode nothing is contained, and Sentry's own handlers hear. */
function tellSentryOfContainedErrors(): void {
  const carrier = (): object | undefined => (globalThis as unknown as { __SENTRY__: object | undefined }).__SENTRY__;
  keepRequestContexts(() => carrier() !== undefined);
  subscribeSafely((event, owner) => {
    const isContained = event.type === 'contained' || (event.type === 'crash' && event.enforced === true);
    if (!isContained || carrier() === undefined) return;
    // The SDK runs the program's hooks, which need a budget of their own.
    later(() => {
      try {
        const { reportToSentry } = require('./telemetry/sentry.js') as typeof import('./telemetry/sentry.js');
        reportToSentry(carrier()!, event, owner);
      } catch {
        // A failure to report must not reach the program.
      }
    });
  });
}

/** Every server loads `cluster` as it listens, so the rest waits until there is a worker. */
function shareHotSpotsInCluster(root: string): void {
  whenBuiltinLoads<Cluster>('cluster', (cluster) => {
    const link = (): typeof import('./hot-spots/cluster.js') => require('./hot-spots/cluster.js');
    if (cluster.isWorker) link().shareWithWorkers(root);
    else cluster.once('setup', () => link().relayBetweenWorkers());
  });
}

export function installOperations(settings: Settings): void {
  const { offenders, telemetry, timeouts = {} } = settings.config;
  const { routes = [], packages = new Map<string, number>() } = timeouts;
  spareKeepAliveAfterStalls();
  tellSentryOfContainedErrors();
  if (isMainThread && timeouts.hotSpots !== false) shareHotSpotsInCluster(settings.root);
  if (offenders) {
    (require('./offenders/install.js') as typeof import('./offenders/install.js')).installOffenders(
      offenders,
      settings,
    );
    if (pm2?.isCluster && !offenders.store)
      warn('STANCHION_BANS_NOT_SHARED', 'pm2 does not pass bans between workers. Set offenders.store.');
    const { callbackMs, taskMs, crashes, memoryLimit } = settings;
    const hasNoBudget = Math.min(callbackMs, taskMs) === Infinity && routes.length + packages.size === 0;
    const ignoresLoopTime = Math.min(timeouts.request ?? Infinity, offenders.loopTime ?? Infinity) === Infinity;
    if (hasNoBudget && ignoresLoopTime && crashes === 'exit' && memoryLimit === Infinity) {
      warn(
        'STANCHION_NO_STRIKES',
        'No fault is contained, so nobody can be banned. Set a budget, or remove "offenders".',
      );
    }
  }
  if (routes.length + packages.size > 0) {
    const { installBudgets } = require('./budgets/install.js') as typeof import('./budgets/install.js');
    installBudgets(routes, packages, settings);
  }
  if (telemetry?.prometheus) {
    const { installMetricsEndpoint } = require('./telemetry/endpoint.js') as typeof import('./telemetry/endpoint.js');
    installMetricsEndpoint(telemetry.prometheus);
  }
  if (telemetry?.openTelemetry) {
    const { resolvePeer } = require('./peers.js') as typeof import('./peers.js');
    const apiFile = resolvePeer('@opentelemetry/api', settings.root, 'telemetry.openTelemetry');
    (require('./telemetry/open-telemetry.js') as typeof import('./telemetry/open-telemetry.js')).installOpenTelemetry(
      apiFile,
    );
  }
}
