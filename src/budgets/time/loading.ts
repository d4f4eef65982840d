// Loading a module has the start-up budget, wherever it happens, and is not charged to the callback that asked.
import { Slot } from '../../host/interrupt.js';
import { onModuleSource, onRequire } from '../../loader/pipeline.js';
import { Limit, type Limits } from './limits.js';

/** How long after an ES module was read its evaluation is looked out for. A review always looks. */
const EVALUATION_EXPECTED_MS = 2000;
/** A `require` that compiled nothing and took less than this found its module in the cache. */
const CACHED_LOAD_MS = 1;
const STACK_DEPTH = 2000;
const soon = Promise.prototype.then.bind(Promise.resolve());

let startupMs: number | undefined;
let compiled = 0;
let evaluationExpectedUntil = 0;
/** The callback whose stack was last found to hold no loader. */
let clearedSerial = -1;

export const expectsModuleEvaluation = (now: number): boolean => now < evaluationExpectedUntil;

/** Node has no hook around the evaluation of an ES module, so it is recognised by the loader's frames. */
export function noticeModuleEvaluation(limits: Limits, lookAgain: boolean): void {
  const { ambient, native } = limits;
  if (startupMs === undefined || ambient.purpose !== 'callback') return;
  if (!lookAgain && (clearedSerial === native.state[Slot.Serial] || !expectsModuleEvaluation(native.now()))) return;
  clearedSerial = native.state[Slot.Serial];
  if (!native.stackFiles(STACK_DEPTH).some((file) => file.startsWith('node:internal/modules/esm/'))) return;

  const load = new Limit('load', ambient.start, startupMs);
  limits.ambient = load;
  // Evaluation is synchronous, so it is over when a microtask runs.
  soon(() => {
    if (limits.ambient === load) native.begin();
    evaluationExpectedUntil = native.now() + EVALUATION_EXPECTED_MS;
  });
}

export function installLoadBudget(limits: Limits, ms: number): void {
  const { native } = limits;
  startupMs = ms;

  onModuleSource((source, { format }) => {
    compiled++;
    if (format === 'module') {
      evaluationExpectedUntil = native.now() + EVALUATION_EXPECTED_MS;
      clearedSerial = -1;
      native.state[Slot.ReviewsEarly] = 1;
    }
    return source;
  });

  onRequire((next, call) => {
    const { ambient } = limits;
    if (ambient.purpose !== 'callback') return next(call);
    const start = native.now();
    const compiledBefore = compiled;
    try {
      limits.ambient = new Limit('load', start, ms);
      return next(call);
    } finally {
      const elapsed = native.now() - start;
      if (compiled !== compiledBefore || elapsed > CACHED_LOAD_MS) ambient.refund(elapsed);
      limits.ambient = ambient;
    }
  });
}
