// A worker reads a buffer after the call has returned, so something that outlives the call has to hold the buffer.
import { type Invoked, isJs } from '../api/operations.js';
import { Type } from '../flow/js-types.js';
import type { Run } from '../flow/run.js';
import type { JsValue, Value } from '../flow/value.js';
import { type Call, descendants, type Expression, type Routine, ungrouped } from '../syntax/tree.js';

const QUEUES = /^(AsyncQueueWorker|Queue|uv_queue_work|napi_queue_async_work|uv_thread_create|pthread_create)$/;
const KEEPS = /^(SaveToPersistent|Persistent|Global|Reset|Set|New|napi_create_reference|GetBackingStore)$/;

/** Keeping the callback does not keep the buffer. */
const isData = (run: Run, value: Value | undefined): value is JsValue =>
  isJs(value) &&
  value.cast?.type !== 'Function' &&
  run.state!.typesOf(value) !== Type.function &&
  value.origin.trust !== 'receiver';

export function noteAsyncCall(run: Run, call: Invoked): void {
  const { node, receiver, args } = call;
  run.handoffs.queued ||= QUEUES.test(node.name);
  // An initializer such as `held(isolate, buffer)` is a call of the member's name.
  const keeps = KEEPS.test(node.name) || (node.creates === 'stack' && args.some(isJs) && holdsHandles(run, node.name));
  if (!keeps) return;
  const held = (node.name === 'GetBackingStore' ? [receiver] : args).filter((value) => isData(run, value));
  if (held.length > 0 && !isWeak(run, call) && !diesOnReturn(run, node)) run.handoffs.kept.push(...held);
}

const codeAfter = ({ frame: { unit, routine } }: Run, node: Call): string =>
  unit.expanded.text.slice(node.end, routine.end);

/** A Node-API reference with a count of 0 keeps nothing, and 0 is node-addon-api's default. */
function isWeak(run: Run, { node, args }: Invoked): boolean {
  const takesCount =
    /Reference\b/.test(node.scope) || (node.name === 'Reset' && run.frame.unit.dialect === 'node-addon-api');
  const count =
    node.name === 'napi_create_reference' ? args[2]?.constant : takesCount ? (args[1] ? args[1].constant : 0) : 1;
  return count === 0 && !/\bRef\(|napi_reference_ref/.test(codeAfter(run, node));
}

/** Whether the reference that this call makes is a local or a temporary, whose destructor lets go of the buffer. */
function diesOnReturn(run: Run, node: Call): boolean {
  if (/^(SaveToPersistent|Set|napi_create_reference)$/.test(node.name)) return false;
  const holder = holderOf(run, node);
  if (holder === 'nothing') return true;
  // The Persistent classes of V8 and NAN do not let go when they are destroyed.
  if (!holder || /Persistent<|[*&]$/.test(holder.type.replace('UniquePersistent', ''))) return false;
  const name = holder.name.replaceAll('$', '\\$&');
  const handsOn = new RegExp(`(?<![\\w.>])${name}\\b(?! ?[.=])|\\b${name}\\.(SuppressDestruct|Pass)\\b`);
  return !handsOn.test(codeAfter(run, node));
}

function holderOf(run: Run, node: Call): { name: string; type: string } | 'nothing' | undefined {
  const local = (target: Expression | undefined): { name: string; type: string } | undefined => {
    const type = target?.kind === 'name' ? run.frame.locals.get(target.name)?.type : undefined;
    return type === undefined || target?.kind !== 'name' ? undefined : { name: target.name, type };
  };
  if (node.name === 'Reset') return local(node.receiver);
  for (const each of descendants(run.frame.routine.body)) {
    if (each.kind === 'evaluate' && each.value === node) return 'nothing';
    if (each.kind === 'assign' && ungrouped(each.right) === node) return local(each.left);
    const variable = each.kind === 'declare' && each.variables.find(({ value }) => value === node);
    if (variable) return /\bstatic\b/.test(run.textOf({ start: each.start, end: node.start })) ? undefined : variable;
  }
  return undefined;
}

/** Whether some class of the addon declares a member of this name with a type that `type` matches. */
function declaresMember(run: Run, name: string, type: string): boolean {
  if (!/^\w+$/.test(name)) return false;
  const declaration = new RegExp(`${type}[\\w<>: ]{0,60}[ >]${name} ?[;,]`);
  return [...run.context.program.units.values()].some(({ expanded }) => declaration.test(expanded.text));
}

const holdsHandles = (run: Run, member: string): boolean =>
  declaresMember(run, member, '(Persistent|Global|Reference)');

/** A value is put where it outlives the call. It is reported at the binding's own line that leads there. */
export function noteStore(run: Run, value: Value, node: Expression, member = ''): void {
  if (run.state && isData(run, value) && holdsHandles(run, member)) run.handoffs.kept.push(value);
  // A string copies the bytes.
  if (value.kind !== 'pointer' || declaresMember(run, member, '\\bstring')) return;
  const { unit, routine, at } = run.frames[0]!;
  const outer = (run.frames.length > 1 && at) || node;
  const taken = descendants(outer).find((each) => each.kind === 'call' && each.name === 'Data');
  run.handoffs.stores.push({ pointer: value, site: { unit, routine, node: taken ?? outer } });
}

/** Holding one argument does not keep another. A value whose place is not known may be any of them. */
function covers({ origin: { path: held } }: JsValue, { origin }: Value): boolean {
  return !held || !origin!.path || held[0] === origin!.path[0];
}

export function checkHandoffs({ handoffs, context }: Run, binding: Routine): void {
  if (!handoffs.queued) return;
  for (const { site, pointer } of handoffs.stores) {
    if (handoffs.kept.some((held) => covers(held, pointer))) continue;
    const message = `The address of ${pointer.origin!.label} goes to a worker, and nothing here keeps the buffer from being collected meanwhile.`;
    const fix =
      'Copy the bytes, or have the worker hold the buffer with SaveToPersistent, Napi::Persistent or napi_create_reference.';
    context.report({ rule: 'buffer-escapes-to-worker', severity: 'warning', site, message, fix }, binding);
  }
}
