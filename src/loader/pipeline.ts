// The one way into Node's module loaders. Features add steps here, and each of Node's functions is hooked only once.
//
//   require(x)   onRequire → onLoad, unless cached → onCompile → onModuleSource → V8
//   import(x)    onImport → onModuleSource → V8, or for CommonJS the steps above
//
// Of the steps that surround a call, the one added last runs first. So policies come before permissions, and those
// before budgets. Source and import steps run in the order added.
import { compiles, hookCommonJs, loads, requires } from './commonjs.js';
import { hookImportedSources, hookImports } from './es-modules.js';
import {
  type CompileCall,
  type ImportStep,
  type LoadCall,
  type RequireCall,
  type SourceStep,
  type Step,
  importSteps,
  sourceSteps,
} from './steps.js';

function surround<Call>(chain: { run: (call: Call) => unknown }, step: Step<Call>): void {
  hookCommonJs();
  // A bound function leaves no frame of its own, and stack traces have room for few.
  chain.run = step.bind(undefined, chain.run);
}

/** Runs `step` around each `require` and `process.getBuiltinModule`. */
export const onRequire = (step: Step<RequireCall>): void => surround(requires, step);

/** Runs `step` around the reading and evaluation of each new CommonJS module. */
export const onLoad = (step: Step<LoadCall>): void => surround(loads, step);

/** Runs `step` around each `module._compile`. */
export const onCompile = (step: Step<CompileCall>): void => surround(compiles, step);

/** Passes the source of every module that loads from now on through `step`. */
export function onModuleSource(step: SourceStep): void {
  if (sourceSteps.push(step) > 1) return;
  hookCommonJs();
  hookImportedSources();
}

let seesImports: boolean | undefined;

/** Passes every `import` on this thread through `step`. False where this Node offers no way to. */
export function onImport(step: ImportStep): boolean {
  importSteps.push(step);
  return (seesImports ??= hookImports());
}
