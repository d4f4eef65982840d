import { Cell, Gauge, type Interrupt, Occasion } from '../../../host/interrupt.js';
import { parseJson } from '../../../kernel/primordials.js';
import { enforcedTime, mustStop, syncCallStart } from '../budget.js';

/** The slowest JSON found, deep nesting and distinct keys, takes about half of this. */
const WORST_MS_PER_CHARACTER = 0.0003;
/** A list of empty objects takes the most. */
const WORST_BYTES_PER_CHARACTER = 32;
const PIECE_LENGTH = 16_384;

type Reviver = Parameters<JSON['parse']>[1];

function parseLarge(native: Interrupt, text: string, reviver: Reviver): unknown {
  // The gauge holds no limit where memory is not guarded.
  const room = Math.min(native.gauge[Gauge.HeapLimit], native.gauge[Gauge.ResidentAlarm]) / 2 || Infinity;
  const fits = text.length * WORST_BYTES_PER_CHARACTER <= room;
  if (fits && text.length * WORST_MS_PER_CHARACTER <= enforcedTime()) return parseJson(text, reviver);
  const { parseInPieces } = require('./parse-in-pieces.js') as typeof import('./parse-in-pieces.js');
  const began = syncCallStart();
  const stopIfLong = (): unknown => native.alarm[Cell.Beat] && mustStop(began) && native.checkpoint(Occasion.Now);
  try {
    const value = parseInPieces(text, PIECE_LENGTH, stopIfLong);
    if (typeof reviver !== 'function') return value;
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  // Only V8 can word the error or tell a reviver its source text. It needs no longer than the pieces did.
  return parseJson(text, reviver);
}

/** V8 never interrupts JSON.parse, so a text that could outlast the budget or fill the heap is parsed in pieces. */
export function boundJsonParse(native: Interrupt): void {
  const bounded = {
    parse(text: unknown, reviver?: Reviver): unknown {
      const source = typeof text === 'string' ? text : `${text}`;
      return source.length > PIECE_LENGTH ? parseLarge(native, source, reviver) : parseJson(source, reviver);
    },
  };
  Reflect.set(JSON, 'parse', bounded.parse);
}
