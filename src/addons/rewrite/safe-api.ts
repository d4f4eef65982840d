// The repairs that have a form of their own in <stanchion/v8.h>. Each returns false where it does not apply.
import type { Unit } from '../project/program.js';
import { type Call, simpleType } from '../syntax/tree.js';
import type { Edit } from './change.js';
import type { Repairer } from './repairs.js';

/** Int32 and Uint32 are left out: With refuses a fraction, which the cast reads today. */
const CHECKABLE =
  /^(Object|Array|Function|String|Number|Boolean|BigInt|Symbol|Date|RegExp|Promise|Map|Set|External|(Shared)?ArrayBuffer|ArrayBufferView|TypedArray|DataView|Uint8Array)$/;

function declareInstead(repairer: Repairer, replaced: Call, type: string, attempt: string): boolean {
  const { draft, speech } = repairer;
  if (!speech.isV8 || !repairer.canDeclare || !draft.isWritten(replaced)) return false;
  const name = repairer.freshName(`checked${type}`);
  draft.before([`STANCHION_TRY(v8::Local<v8::${type}>, ${name}, ${attempt});`], { declares: true });
  draft.replace(replaced, name);
  return (repairer.usesSafeApi = true);
}

export const checkedCast = (repairer: Repairer, cast: Call, value: string, type: string): boolean =>
  CHECKABLE.test(type) && declareInstead(repairer, cast, type, `stanchion::With(${repairer.speech.env}, ${value})`);

/** The object or value that a call works on, then its arguments after the context. */
const operandsOf = ({ draft }: Repairer, { receiver, args }: Call): string[] =>
  (receiver ? [receiver, ...args.slice(1)] : args).map((each) => draft.code(each));

export function checkedResult(repairer: Repairer, unwrappedBy: Call, call: Call): boolean {
  if (unwrappedBy.name !== 'ToLocalChecked') return false;
  const { env } = repairer.speech;
  const type =
    call.name === 'To'
      ? simpleType(call.typeArgument)
      : (/^To(\w+)$/.exec(call.name)?.[1] ?? (call.name === 'Get' ? 'Value' : ''));
  if (!/^(Value|String|Object|Number|Int32|Uint32)$/.test(type)) return false;
  const operands = [env, ...operandsOf(repairer, call)].join(', ');
  const attempt =
    type === 'Value'
      ? `get(${operands})`
      : type === 'String'
        ? `toString(${operands})`
        : `attempt(${env}, [&] { return ${repairer.draft.code(call)}; })`;
  return declareInstead(repairer, unwrappedBy, type, `stanchion::${attempt}`);
}

export function checkedSet(repairer: Repairer, call: Call): boolean {
  const { draft, speech } = repairer;
  if (call.name !== 'Set' || call.args.length !== 3 || !speech.isV8) return false;
  draft.instead([
    `if (!stanchion::set(${[speech.env, ...operandsOf(repairer, call)].join(', ')}).orThrow()) ${speech.leave}`,
  ]);
  return (repairer.usesSafeApi = true);
}

/** Includes the header after the last unconditional include that precedes the code, unless it is there already. */
export function includeEdit({ source: { text }, expanded }: Unit, isV8: boolean): Edit[] {
  const header = `<stanchion/${isV8 ? 'v8' : 'node-api'}.h>`;
  if (text.includes(header)) return [];
  let [depth, at] = [0, 0];
  const head = text.slice(0, expanded.tokens[0]?.at);
  for (const { 0: line, 1: directive, index } of head.matchAll(/^[ \t]*#[ \t]*(if|endif|include).*\r?\n/gm)) {
    depth += directive === 'if' ? 1 : directive === 'endif' ? -1 : 0;
    if (depth === 0) at = index + line.length;
  }
  at ||= text.startsWith('\xef\xbb\xbf') ? 3 : 0;
  // Older code in the file may drop results that its compiler has only warned about so far.
  const lines = ['#define STANCHION_KEEP_UNUSED_RESULT_WARNING', `#include ${header}`, ''];
  return [{ start: at, end: at, text: lines.join(text.includes('\r\n') ? '\r\n' : '\n') }];
}
