import { activeSettings } from '../../config/active.js';
import { formatSize } from '../../config/size.js';
import { MemoryError, type MemoryFacts } from '../../kernel/errors.js';
import type { Owner } from '../../kernel/events.js';
import { captureStackTrace } from '../../kernel/primordials.js';
import { reportOverrun } from '../time/report.js';

export interface Shortage extends MemoryFacts {
  /** Which limit was met: V8's, the process's or `memory.request`. */
  kind: 'heap' | 'resident' | 'request';
}

const LIMIT_NAMES = { heap: "V8's heap limit", resident: "the process's limit", request: "one request's budget" };

/** `caller` and what it called are left out of the error's stack. */
export function memoryError(shortage: Shortage, caller: Function): MemoryError {
  const { kind, limitBytes, usedBytes } = shortage;
  const message = `out of memory: ${formatSize(usedBytes)} were needed, and ${LIMIT_NAMES[kind]} is ${formatSize(limitBytes)}`;
  const error = new MemoryError(shortage, message);
  captureStackTrace(error, caller);
  return error;
}

/** Reports an allocation that is refused, and gives the error to throw. In audit mode it gives none. */
export function refusalFor(shortage: Shortage, owner: Owner | undefined, caller: Function): MemoryError | undefined {
  const error = memoryError(shortage, caller);
  reportOverrun(error, owner, { kind: shortage.kind });
  return activeSettings()!.mode === 'enforce' ? error : undefined;
}
