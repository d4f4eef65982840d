import { Slot } from '../../host/interrupt.js';
import { nodeLine } from '../../host/native.js';
import { parseJson, stringifyJson } from '../../kernel/primordials.js';
import { hasBudgetRule } from '../budget-rule.js';
import { remainingTime } from '../budget.js';
import type { Limits } from '../limits.js';
import { expectsModuleEvaluation } from '../loading.js';

/** The slowest JSON found, deep nesting and distinct keys, takes about half of this. */
const WORST_MS_PER_CHARACTER = 0.0003;
const PIECE_LENGTH = 16_384;

type Reviver = Parameters<JSON['parse']>[1];

function parseLarge({ native }: Limits, text: string, reviver: Reviver): unknown {
  if (text.length * WORST_MS_PER_CHARACTER <= remainingTime()) return parseJson(text, reviver);
  const { parseInPieces } = require('./parse-in-pieces.js') as typeof import('./parse-in-pieces.js');
  try {
    const value = parseInPieces(text, PIECE_LENGTH, () => native.alarm[0] && native.checkpoint());
    if (typeof reviver !== 'function') return value;
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  // Only V8 can word the error or tell a reviver its source text. It needs no longer than the pieces did.
  return parseJson(text, reviver);
}

/** Keeps JSON.parse, and JSON.stringify where the watchdog cannot reach it, within the budget. */
export function boundJson(limits: Limits): void {
  const { state, now } = limits.native;
  const bounded = {
    parse(text: unknown, reviver?: Reviver): unknown {
      const source = typeof text === 'string' ? text : `${text}`;
      return source.length > PIECE_LENGTH ? parseLarge(limits, source, reviver) : parseJson(source, reviver);
    },
    stringify(value: unknown, replacer?: never, space?: never): string {
      // From Node 26, V8's fast serializer polls for a strike but never lets a review run. Any `space` selects the
      // slower one, for when only a review can tell the budget.
      if (hasBudgetRule() || (state[Slot.Curious] && expectsModuleEvaluation(now())))
        return stringifyJson(value, replacer, space ?? 0);
      try {
        state[Slot.BlindStrikes] = 1;
        return stringifyJson(value, replacer, space);
      } finally {
        state[Slot.BlindStrikes] = 0;
      }
    },
  };
  Reflect.set(JSON, 'parse', bounded.parse);
  if (nodeLine >= 26) Reflect.set(JSON, 'stringify', bounded.stringify);
}
