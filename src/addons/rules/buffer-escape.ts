import { type Invoked, isJs } from '../api/operations.js';
import { Type } from '../flow/js-types.js';
import type { Run } from '../flow/run.js';
import type { Value } from '../flow/value.js';
import { descendants, type Expression, type Routine } from '../syntax/tree.js';

const QUEUES = /^(AsyncQueueWorker|Queue|uv_queue_work|napi_queue_async_work|uv_thread_create|pthread_create)$/;
const KEEPS = /^(SaveToPersistent|Persistent|Global|Reset|Set|New|napi_create_reference|GetBackingStore)$/;

export function noteAsyncCall(run: Run, { node, receiver, args }: Invoked): void {
  run.handoffs.queued ||= QUEUES.test(node.name);
  if (!KEEPS.test(node.name)) return;
  // Keeping the callback does not keep the buffer.
  const isData = (value: Value | undefined): boolean =>
    isJs(value) &&
    value.cast?.type !== 'Function' &&
    run.state!.typesOf(value) !== Type.function &&
    value.origin.trust !== 'receiver';
  run.handoffs.kept ||= args.some(isData) || (node.name === 'GetBackingStore' && isData(receiver));
}

/** A value is put where it outlives the call. It is reported at the binding's own line that leads there. */
export function noteStore(run: Run, pointer: Value, node: Expression): void {
  if (pointer.kind !== 'pointer') return;
  const { unit, routine, at } = run.frames[0]!;
  const outer = (run.frames.length > 1 && at) || node;
  const taken = descendants(outer).find((each) => each.kind === 'call' && each.name === 'Data');
  run.handoffs.stores.push({ pointer, site: { unit, routine, node: taken ?? outer } });
}

export function checkHandoffs({ handoffs, context }: Run, binding: Routine): void {
  if (!handoffs.queued || handoffs.kept) return;
  for (const { site, pointer } of handoffs.stores) {
    const message = `The address of ${pointer.origin!.label} goes to a worker, and nothing here keeps the buffer from being collected meanwhile.`;
    const fix = 'Copy the bytes, or hold the buffer with SaveToPersistent, Napi::Persistent or napi_create_reference.';
    context.report({ rule: 'buffer-escapes-to-worker', severity: 'warning', site, message, fix }, binding);
  }
}
