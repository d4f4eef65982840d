// Adds checkpoints to all code as it is compiled. A checkpoint is a short test of the watchdog's alarm, at a loop, a
// `catch` or the entry of a function that can repeat. An error thrown from there is an ordinary exception, so `catch`,
// `finally` and promises work in optimized code too, which V8's own interrupts do not promise. The price is a parse of
// each file at load, and the work in this folder to hide the added text from stack traces and `toString`.
import { whenBuiltinLoads } from '../../../host/builtins.js';
import { onGeneratedCode } from '../../../loader/generated-code.js';
import { wrapBuiltin } from '../../../host/wrap.js';
import type { Interrupt } from '../../../host/interrupt.js';
import { onModuleSource } from '../../../loader/pipeline.js';
import type { LoadedModule } from '../../../loader/steps.js';
import { warn } from '../../../kernel/events.js';
import { apply } from '../../../kernel/primordials.js';
import { insertCheckpoints, rewriter } from './insert.js';
import { rememberGenerated, rememberModule } from './positions.js';
import { addCheckpointHelpers, checkpointHelpers } from './realm.js';
import { correctStacks } from './stacks.js';
import { addCheckpointsToVm } from './vm.js';

const FUNCTION_CONSTRUCTORS = ['function', 'function*', 'async function', 'async function*'];
const WITHOUT_CHECKPOINTS =
  'Loops are still stopped, but an optimized one may skip its own catch and finally, and any catch may swallow the error.';

let enabled = true;

/** Coverage is counted in offsets into the source, by tools that read the files themselves. */
function stopForCoverage(): void {
  enabled = false;
  warn('STANCHION_COVERAGE', `Code is not rewritten while coverage is collected. ${WITHOUT_CHECKPOINTS}`);
}

function rewriteModule(source: string, { scriptName, filename }: LoadedModule): string {
  if (!enabled) return source;
  // Node blanks types out in place. Its other mode prints the code anew, checkpoints included.
  const typescript =
    process.features.typescript === 'strip' && ['.ts', '.cts', '.mts'].some((end) => filename?.endsWith(end));
  const rewritten = insertCheckpoints(source, { typescript, isModule: true });
  rememberModule(scriptName, rewritten?.insertions);
  return rewritten?.source ?? source;
}

function rewriteGenerated(source: string, { lineOffset = 0, columnOffset = 0 } = {}, from = 0): string {
  const rewritten = enabled ? insertCheckpoints(source, { from }) : undefined;
  if (!rewritten) return source;
  const { insertions } = rewritten;
  rememberGenerated(rewriter.scriptHash(rewritten.source), { insertions, lineOffset, columnOffset });
  return rewritten.source;
}

export function installCheckpoints(native: Interrupt): void {
  correctStacks();
  if (process.env.NODE_V8_COVERAGE) return stopForCoverage();
  if (!addCheckpointHelpers(native, checkpointHelpers)) {
    return warn('STANCHION_FROZEN_INTRINSICS', `Built-in prototypes are frozen. ${WITHOUT_CHECKPOINTS}`);
  }
  onModuleSource(rewriteModule);
  onGeneratedCode((source) => {
    // V8 has noted where the parameters end, so nothing before that may move.
    const isFunction = FUNCTION_CONSTRUCTORS.some((kind) => source.startsWith(`(${kind} anonymous(`));
    const from = isFunction ? source.indexOf('\n) {\n') : 0;
    return rewriteGenerated(source, {}, from);
  });
  addCheckpointsToVm(native, rewriteGenerated);

  whenBuiltinLoads<typeof import('node:inspector')>('inspector', ({ Session }) => {
    wrapBuiltin(Session.prototype, 'post', (next) => {
      return function (this: unknown, ...args: unknown[]): unknown {
        if (args[0] === 'Profiler.startPreciseCoverage') stopForCoverage();
        return apply(next, this, args);
      };
    });
  });
}
