import type { Attributes, Meter, MeterProvider, ObservableResult } from '@opentelemetry/api';
import { culpritOf } from '../../host/culprit.js';
import type { StanchionEvent } from '../../kernel/events.js';
import { rateLimit } from '../log/outlet.js';
import { after, later, subscribeSafely } from '../schedule.js';
import type { Series } from './counters.js';
import { DURATIONS_HELP, METRICS, cumulativeBuckets, takeSnapshot } from './metrics.js';

type Api = typeof import('@opentelemetry/api');

const SCOPE = 'stanchion';
const TRACED = new Set(['timeout', 'denial', 'contained', 'ban']);
const FIELDS = 'message code kind budgetMs elapsedMs operation package permission resource enforced client'.split(' ');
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
    ['location', culpritOf(event.stack)] as const,
  ];
  for (const [field, value] of facts) {
    if (typeof value !== 'string' && typeof value !== 'number' && typeof value !== 'boolean') continue;
    attributes[`stanchion.${field.replace('Ms', '_ms')}`] = value;
  }
  return attributes;
}

/** Runs a tick after the event, in the same asynchronous context. */
function addSpanEvent({ trace, SpanStatusCode }: Api, event: StanchionEvent): void {
  const name = `stanchion.${event.type}`;
  const attributes = attributesOf(event);
  const time = new Date(event.time);
  const active = trace.getActiveSpan();
  if (active?.isRecording()) return void active.addEvent(name, attributes, time);
  // The request's span has ended, or there is none. A span of our own, its child if possible, carries the event.
  const startTime = new Date(Number(time) - Number(event.elapsedMs ?? 0));
  const span = trace.getTracer(SCOPE).startSpan(name, { startTime }).addEvent(name, attributes, time);
  if (event.enforced === true) span.setStatus({ code: SpanStatusCode.ERROR, message: event.message });
  span.end(time);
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
  subscribeSafely((event) => {
    if (!TRACED.has(event.type) || event.repeat || !allows(event.type)) return;
    later(followProvider);
    later(withApi((api) => addSpanEvent(api, event)));
  });
}
