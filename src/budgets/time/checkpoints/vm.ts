import type * as Vm from 'node:vm';
import { whenBuiltinLoads } from '../../../host/builtins.js';
import { wrapBuiltin } from '../../../host/wrap.js';
import type { Interrupt } from '../../../host/interrupt.js';
import { type AnyFunction, apply, construct } from '../../../kernel/primordials.js';
import { STOPPABLE_FILE, makeBuiltinsStoppable, stoppableBuiltins } from '../stoppable-builtins.js';
import { addCheckpointHelpers, checkpointHelpers } from './realm.js';

type Options = Vm.CompileFunctionOptions | string | undefined;
export type RewriteGenerated = (source: string, offsets: { lineOffset?: number; columnOffset?: number }) => string;

/** Each function that takes source first, and the index of its options. */
const COMPILERS = {
  Script: 1,
  createScript: 1,
  runInThisContext: 1,
  runInContext: 2,
  runInNewContext: 2,
  compileFunction: 2,
};

export function addCheckpointsToVm(native: Interrupt, rewrite: RewriteGenerated): void {
  whenBuiltinLoads<typeof Vm>('vm', (vm) => {
    const { Script, isContext } = vm;
    const { runInContext } = Script.prototype;
    const prepared = new WeakSet<object>();
    let helpers: Vm.Script | undefined;
    let builtins: Vm.Script | undefined;

    function prepareContext(context: unknown): void {
      if (typeof context !== 'object' || context === null || prepared.has(context) || !isContext(context)) return;
      prepared.add(context);
      helpers ??= new Script(`'use strict'; (${checkpointHelpers})`, { filename: __filename });
      builtins ??= new Script(`'use strict'; (${stoppableBuiltins})`, { filename: STOPPABLE_FILE });
      addCheckpointHelpers(native, apply(runInContext, helpers, [context]));
      makeBuiltinsStoppable(native, apply(runInContext, builtins, [context]));
    }

    wrapBuiltin(Script.prototype, 'runInContext', (next) => {
      return function (this: unknown, ...args: unknown[]): unknown {
        prepareContext(args[0]);
        return apply(next, this, args);
      };
    });

    for (const [name, optionsIndex] of Object.entries(COMPILERS)) {
      wrapBuiltin(vm, name, (next: AnyFunction) => {
        // V8 takes the class name in a stack trace from the source of the constructor, and this may be that.
        return function Script(this: unknown, ...args: unknown[]): unknown {
          const given = args[optionsIndex] as Options;
          const options = typeof given === 'object' && given !== null ? given : {};
          prepareContext(options.parsingContext);
          if (typeof args[0] === 'string') args[0] = rewrite(args[0], options);
          return new.target ? construct(next, args, new.target) : apply(next, this, args);
        };
      });
    }
  });
}
