import type { Attributes, Meter, MeterProvider, ObservableResult, Span } from '@opentelemetry/api';
import { culpritOf } from '../../identity/culprit.js';
import type { Owner, StanchionEvent } from '../../kernel/events.js';
import { inheritedOwner } from '../../requests/owner.js';
import { rateLimit } from '../log/outlet.js';
import { after, later, subscribeSafely } from '../schedule.js';
import type { Series } from './counters.js';
import { DURATIONS_HELP, METRICS, cumulativeBuckets, takeSnapshot } from './metrics.js';
import { inRequestContext, keepRequestContexts } from './request-context.js';

type Api = typeof import('@opentelemetry/api');

const SCOPE = 'stanchion';
const TRACED = new Set(['timeout', 'crash', 'memory', 'unanswered', 'denial', 'contained', 'ban', 'hot-spot']);
const FIELDS =
  `message code kind budgetMs elapsedMs limitBytes usedBytes leak origin status operation package permission
  resource enforced client reason state limitMs cuts remote hotSpot refused`.split(/\s+/);
const LONGEST_WAIT_MS = 1000;

function registerMetrics(meter: Meter): void {
  const observer = (read: () => Series[]) => (result: ObservableResult) =>
    read().forEach(({ labels, value }) => result.observe(value, labels));
  for (const { name, help, combine, read } of METRICS) {
    const create = combine === 'sum' ? 'createObservableCounter' : 'createObservableGauge';
    meter[create](name, { description: help }).addCallback(observer(read));
  }
  // The API has no observable histogram, and recording each callback would cost more than timing it does.
  const buckets = (): Series[] => cumulativeBuckets(takeSnapshot().durations);
  const parts: [suffix: string, unit: string, read: () => Series[]][] = [
    ['bucket', '{callback}', buckets],
    ['count', '{callback}', () => [{ labels: {}, value: buckets().at(-1)?.value ?? 0 }]],
    ['sum', 's', () => [{ labels: {}, value: takeSnapshot().durations.sumMs / 1000 }]],
  ];
  for (const [suffix, unit, read] of parts) {
    const options = { description: DURATIONS_HELP, unit };
    meter.createObservableCounter(`stanchion.callback.duration.${suffix}`, options).addCallback(observer(read));
  }
}

function attributesOf(event: StanchionEvent): Attributes {
  const attributes: Attributes = {};
  const facts = [
    ...FIELDS.map((field) => [field, event[field]] as const),
    ['location', event.location ?? culpritOf(event.stack)] as const,
  ];
  for (const [field, value] of facts) {
    if (typeof value !== 'string' && typeof value !== 'number' && typeof value !== 'boolean') continue;
    attributes[`stanchion.${field.replace(/[A-Z]/g, '_$&').toLowerCase()}`] = value;
  }
  return attributes;
}

/** Puts the event on the active span. */
function addSpanEvent({ trace, SpanStatusCode }: Api, event: StanchionEvent): void {
  const name = `stanchion.${event.type}`;
  const time = new Date(event.time);
  const record = (span: Span): Span => {
    span.addEvent(name, attributesOf(event), time);
    if (event.type !== 'crash') return span;
    span.setStatus({ code: SpanStatusCode.ERROR, message: event.message });
    // Any other value may hold secrets in its fields.
    span.recordException(event.error instanceof Error ? event.error : event.message, time);
    return span;
  };
  const active = trace.getActiveSpan();
  if (active?.isRecording()) return void record(active);
  // The request's span has ended, or there is none. A span of our own, its child if possible, carries the event.
  const startTime = new Date(Number(time) - Number(event.elapsedMs ?? 0));
  const span = record(trace.getTracer(SCOPE).startSpan(name, { startTime }));
  if (event.enforced === true && event.state !== 'cooled')
    span.setStatus({ code: SpanStatusCode.ERROR, message: event.message });
  span.end(time);
}

/** A program with no instrumentation of its server may start the request's span itself, inside the handler. */
function addCrash(api: Api, event: StanchionEvent, owner: Owner | undefined): void {
  const hasServerSpan = inRequestContext(owner, () => api.trace.getActiveSpan()) !== undefined;
  inRequestContext(hasServerSpan ? owner : undefined, () => addSpanEvent(api, event));
}

/** Reports through whichever providers the program registers, however late it does so. */
export function installOpenTelemetry(apiFile: string): void {
  const withApi = (work: (api: Api) => void) => (): void => {
    try {
      work(require(apiFile) as Api);
    } catch {
      // As everywhere in OpenTelemetry, a failure to report must not reach the program.
    }
  };
  let provider: MeterProvider | undefined;
  // Unlike a tracer, a meter stays with the provider that was there when it was made.
  const followProvider = withApi(({ metrics }) => {
    if (provider === metrics.getMeterProvider()) return;
    provider = metrics.getMeterProvider();
    registerMetrics(provider.getMeter(SCOPE));
  });
  const watch = (ms: number): void =>
    after(ms, () => {
      watch(Math.min(ms * 4, LONGEST_WAIT_MS));
      followProvider();
    });
  watch(1);

  const allows = rateLimit(100, 100);
  keepRequestContexts(() => true);
  subscribeSafely((event, owner) => {
    if (!TRACED.has(event.type) || event.repeat || !allows(event.type)) return;
    later(followProvider);
    // The reply is on its way, and the span ends with it. Unlike a stall, a crash has stopped no code half way.
    if (event.type === 'crash') return withApi((api) => addCrash(api, event, owner))();
    // One request's allocation can be what shows that another holds too much, and one timer fails all that wait.
    const isElsewhere = (event.type === 'memory' || event.type === 'unanswered') && owner !== inheritedOwner();
    later(withApi((api) => inRequestContext(isElsewhere ? owner : undefined, () => addSpanEvent(api, event))));
  });
}
