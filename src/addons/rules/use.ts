import type { Run } from '../flow/run.js';
import type { Value } from '../flow/value.js';
import type { Expression } from '../syntax/tree.js';
import { checkOutput } from './ignored-status.js';
import { checkPointer } from './stale-pointer.js';
import { checkThrown } from './throw-without-return.js';
import { checkCast } from './unchecked-cast.js';
import { checkHandle, checkMadeUp } from './unchecked-conversion.js';

/**
 * How a value is used: by code that needs the type it was cast to, by code that takes a value of any type,
 * by code that the checker cannot see, or as one side of a comparison.
 */
export type Usage = 'receiver' | 'any value' | 'passed' | 'compared';

/** Applies the rules that wait for a value to be used. */
export function use(run: Run, value: Value, node: Expression, usage: Usage = 'receiver'): void {
  if (!run.state || (!value.origin && !value.risk) || value.kind === 'maybe') return;
  if (value.kind === 'pointer') checkPointer(run, value, node);
  if (value.kind === 'pointer' || (value.kind === 'js' && usage !== 'any value' && !value.origin?.trust))
    checkThrown(run, node);
  if (value.risk?.style === 'status' || value.risk?.style === 'unwrap') checkOutput(run, value.risk, usage);
  else if (value.risk?.givesZero) checkMadeUp(run, value.risk, node, usage);
  else if (value.risk) checkHandle(run, value.risk, node, usage);
  if (value.cast && usage !== 'any value') checkCast(run, value, value.cast, usage);
}
