import { warn } from '../kernel/events.js';
import { interrupt } from '../host/interrupt.js';

/**
 * V8 has already wrapped a Function constructor's source as `(function anonymous(PARAMETERS\n) {\nBODY\n})`,
 * and a step may change only the body of that form. If a step throws, the code is refused with an EvalError.
 */
export type GeneratedCodeTransform = (source: string) => string;

const steps: GeneratedCodeTransform[] = [];

function transform(source?: string): string | undefined {
  if (source === undefined) return undefined;
  let text = source;
  for (let index = 0; index < steps.length; index++) text = steps[index]!(text);
  return text;
}

/** Passes the source of every `eval` and Function constructor call, in any context, through `step`. */
export function onGeneratedCode(step: GeneratedCodeTransform): void {
  if (steps.push(step) > 1 || interrupt().onGeneratedCode(transform)) return;
  warn(
    'STANCHION_NO_EVAL_HOOK',
    'This Node build hides eval and new Function from Stanchion: such code gets no checkpoints and needs no grant. ' +
      'Use an official build.',
  );
}
