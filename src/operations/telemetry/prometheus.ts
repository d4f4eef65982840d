import type { Series } from './counters.js';
import { DURATIONS_HELP, METRICS, type Snapshot, cumulativeBuckets } from './metrics.js';

export const PROMETHEUS_CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

const escapeLabel = (value: string): string => value.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n');

function sample(name: string, { labels, value }: Series): string {
  // Prometheus takes an empty label as a missing one.
  const pairs = Object.entries(labels).flatMap(([label, text]) => (text ? `${label}="${escapeLabel(text)}"` : []));
  return `${name}${pairs.length > 0 ? `{${pairs.join(',')}}` : ''} ${value}`;
}

const heading = (name: string, type: string, help: string): string => `# HELP ${name} ${help}\n# TYPE ${name} ${type}`;

export function formatPrometheus({ series, durations }: Snapshot): string {
  const lines: string[] = [];
  for (const metric of METRICS) {
    const counter = metric.combine === 'sum';
    const name = `${metric.name.replaceAll('.', '_')}${counter ? '_total' : ''}`;
    const samples = (series[metric.name] ?? []).map((one) => sample(name, one));
    if (samples.length > 0) lines.push(heading(name, counter ? 'counter' : 'gauge', metric.help), ...samples);
  }
  const name = 'stanchion_callback_duration_seconds';
  const buckets = cumulativeBuckets(durations);
  lines.push(heading(name, 'histogram', DURATIONS_HELP), ...buckets.map((bucket) => sample(`${name}_bucket`, bucket)));
  lines.push(`${name}_sum ${durations.sumMs / 1000}`, `${name}_count ${buckets.at(-1)?.value ?? 0}`);
  return `${lines.join('\n')}\n`;
}
