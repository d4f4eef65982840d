// V8 makes no string longer than String::kMaxLength, about 512 MB. It gives an empty result and throws nothing, so
// ToLocalChecked aborts. This file follows C++ text as it grows, up to the call that makes a string of it.
import { type Invoked, maybe, newRisk } from '../api/operations.js';
import type { Located, Run } from '../flow/run.js';
import { newValue, type Text, TOO_HIGH, type Value } from '../flow/value.js';
import { type Expression, ungrouped } from '../syntax/tree.js';
import { use } from './use.js';

const HOLDS_TEXT = /string|stream|\bvector<(unsigned )?char>/;
const SAME_TEXT = /^(c_str|data|str|string|move|Just|FromJust|ToChecked)$/;
const THE_INPUT = { label: 'the input' };

/** What `text` becomes when `piece` is added to it here. */
function grown(run: Run, text: Text | undefined, piece: Value | undefined): Text | undefined {
  const added = piece?.text;
  if (text?.outgrows === 'surely' || added?.outgrows)
    return added?.outgrows && text?.outgrows !== 'surely' ? added : text;
  const count = run.loops.findLast((loop) => loop.count)?.count;
  if (count) return { origin: count.origin!, outgrows: 'surely' };
  if (added && run.loops.length > 0) return { origin: added.origin, outgrows: 'surely' };
  const isOpenEnded = run.inputs.length > 0 && run.loops.some(({ isFixed }) => !isFixed);
  if (isOpenEnded || (text && added)) return { origin: (text ?? added)?.origin ?? THE_INPUT, outgrows: 'perhaps' };
  return text ?? added;
}

/** Adds to a local string or stream, and gives its new value. */
function append(run: Run, target: Expression, piece: Value | undefined): Value | undefined {
  let holder = ungrouped(target);
  while (holder.kind === 'binary' && holder.operator === '<<') holder = ungrouped(holder.left);
  const local = holder.kind === 'name' ? run.frame.locals.get(holder.name) : undefined;
  if (!local || !HOLDS_TEXT.test(local.type)) return undefined;
  const value = newValue({ text: grown(run, run.read(local.key).text, piece) });
  run.write(local.key, value);
  return value;
}

/** The result of `+`, `+=` or `<<`, if it joins text. */
export function textJoinedBy(
  run: Run,
  node: Expression & { kind: 'binary' | 'assign' },
  left: Value,
  right: Value,
): Value | undefined {
  if (node.operator === '+=' || node.operator === '<<') return append(run, node.left, right);
  if (node.operator !== '+' || !(left.text ?? right.text)) return undefined;
  // A number that is added to a pointer skips part of the text.
  if (!(left.text && right.text) && !(left.literal ?? right.literal)) return left.text?.outgrows ? left : undefined;
  const [a, b] = [left.text, right.text];
  return newValue({
    text: a && b && !a.outgrows && !b.outgrows ? { ...a, outgrows: 'perhaps' } : a?.outgrows ? a : (b ?? a),
  });
}

/** Whether a function that the run does not enter returns text that it builds in a loop. */
const buildsText = ({ unit, routine }: Located): boolean =>
  /string/.test(routine.returns) &&
  /\b(for|while)\b[^]*(\+=|\.append\()/.test(
    unit.expanded.text.slice(routine.start, Math.min(routine.end, routine.start + 8000)),
  );

/** The result of a call that adds to text, passes it on or measures it. */
export function textFromCall(run: Run, { node, receiver, args }: Invoked): Value | undefined {
  const { name } = node;
  const [first, second] = args;
  let result: Value | undefined;
  if (node.receiver && (name === 'append' || name === 'push_back'))
    result = append(run, node.receiver, second?.constant === undefined ? first : undefined);
  else if (receiver?.text && (name === 'size' || name === 'length')) result = newValue({ measuresText: true });
  else if (name === 'string' && first?.kind === 'number' && run.state!.boundsOf(first) & TOO_HIGH)
    result = newValue({ text: { origin: first.origin!, outgrows: 'surely' } });
  else if (SAME_TEXT.test(name) && (receiver ?? first)?.text && second?.constant === undefined)
    result = newValue({ text: (receiver ?? first)!.text });
  else if (run.inputs.length > 0 && run.context.namesakes(name).slice(0, 4).some(buildsText))
    result = newValue({ text: { origin: THE_INPUT, outgrows: 'perhaps' } });
  if (result) for (const argument of args) use(run, argument, node, 'passed');
  return result;
}

export function noteSizeCompared(run: Run, node: Expression, left: Value, right: Value): void {
  if (!left.measuresText && !right.measuresText) return;
  run.limitsText ||= (left.constant ?? right.constant ?? 0) > 1 || /max|limit/i.test(run.textOf(node));
}

/** `Nan::New` or `String::NewFromUtf8`, where the text can be too long. */
export function newString(run: Run, { node, args }: Invoked): Value | undefined {
  const [bytes, length] = [args.find(({ kind }) => kind === 'pointer'), args.at(-1)!];
  const isWholeBuffer =
    bytes && length.kind === 'number' && length.reads!.every(({ id }) => !run.compared.has(String(id)));
  const text: Text | undefined = isWholeBuffer
    ? { origin: bytes.origin!, outgrows: 'perhaps' }
    : args.find((each) => each.text)?.text;
  if (!text?.outgrows || run.limitsText) return undefined;
  for (const argument of args) use(run, argument, node, 'passed');
  const fatal = text.outgrows === 'surely';
  const origin = { ...text.origin, path: undefined };
  const risk = newRisk(run, node, {
    style: 'MaybeLocal',
    origin,
    example: 'large',
    fromJson: true,
    fatal,
    cause: 'a long result',
  });
  return maybe({ result: newValue(), risk });
}
