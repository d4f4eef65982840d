// Hooks Node's CommonJS loader, and runs the pipeline's steps around its three phases.
import fs from 'node:fs';
import Module from 'node:module';
import { wrapBuiltin, wrapBuiltins } from '../host/wrap.js';
import { type AnyFunction, apply } from '../kernel/primordials.js';
import { switchHooksAtStartUp } from './import-hooks.js';
import { handOver } from './resolution.js';
import { type CompileCall, type LoadCall, type RequireCall, transformSource } from './steps.js';

/** What Node has and its types leave out. */
export const nodeLoader = Module as typeof Module & {
  _cache: NodeJS.Dict<Module>;
  _extensions: NodeJS.Dict<AnyFunction>;
  prototype: { _compile: AnyFunction };
};

type Phase = 'require' | 'getBuiltin' | 'load' | 'compile';
/** Node's own function for each. */
const byNode = {} as Record<Phase, AnyFunction>;
let isHooked = false;

function requireByNode(call: RequireCall): unknown {
  const { self, args, isDirect } = call;
  if (isDirect) return apply(byNode.getBuiltin, self, args);
  const before = switchHooksAtStartUp(false);
  handOver(call);
  try {
    return apply(byNode.require, self, args);
  } finally {
    handOver(undefined);
    switchHooksAtStartUp(before);
  }
}

/** Compiles with the source steps alone. That is for text that Stanchion itself has written. */
export function compileByNode({ self, args }: CompileCall): unknown {
  const filename = args[1];
  const format = (['commonjs', 'module'] as const).find((name) => String(args[2]).startsWith(name));
  args[0] = transformSource(args[0], { scriptName: filename, filename, format, module: self, original: args[0] });
  const before = switchHooksAtStartUp(true);
  try {
    return apply(byNode.compile, self, args);
  } finally {
    switchHooksAtStartUp(before);
  }
}

export const requires = { run: requireByNode };
export const loads = { run: ({ self, args }: LoadCall): unknown => apply(byNode.load, self, args) };
export const compiles = { run: compileByNode };

export function hookCommonJs(): void {
  if (isHooked) return;
  isHooked = true;
  const hook = (owner: object, key: string, name: Phase, entry: AnyFunction): void =>
    wrapBuiltin(owner, key, (next) => ((byNode[name] = next), entry));
  const requiring = (isDirect: boolean, name: Phase): AnyFunction =>
    function (this: unknown, ...args: RequireCall['args']): unknown {
      // Node rejects any other request.
      if (typeof args[0] !== 'string') return apply(byNode[name], this, args);
      return requires.run({ self: this, args, isDirect, file: undefined });
    };
  wrapBuiltins(() => {
    hook(Module, '_load', 'require', requiring(false, 'require'));
    hook(process, 'getBuiltinModule', 'getBuiltin', requiring(true, 'getBuiltin'));
    hook(Module.prototype, 'load', 'load', function (this: Module, ...args: LoadCall['args']) {
      return loads.run({ self: this, args });
    });
    hook(Module.prototype, '_compile', 'compile', function (this: Module, ...args: CompileCall['args']) {
      return compiles.run({ self: this, args });
    });
  });
  // In the first releases that can `require` an .mjs file, its handler goes around `_compile`.
  if (nodeLoader._extensions['.mjs']?.name !== 'loadESMFromCJS') return;
  nodeLoader._extensions['.mjs'] = (module: typeof nodeLoader.prototype, filename: string) =>
    module._compile(fs.readFileSync(filename, 'utf8'), filename, 'module');
}
