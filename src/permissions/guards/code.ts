// The `eval` permission: every way to make code from a string.
import { fileURLToPath } from 'node:url';
import { isNativeError } from 'node:util/types';
import vm from 'node:vm';
import { isProgram } from '../../host/native.js';
import { isAbsolute, resolve } from '../../host/paths.js';
import { onGeneratedCode } from '../../loader/generated-code.js';
import type { PermissionError } from '../../kernel/errors.js';
import { type AnyFunction, defineProperty, getPrototypeOf } from '../../kernel/primordials.js';
import { translateUncaught } from '../../requests/containment.js';
import { authority, callBy, check } from '../authority.js';
import type { Principal } from '../judge/principals.js';
import { core } from '../sealed-realm.js';
import { before } from './inspect.js';

const EMPTY_FUNCTION = '(function anonymous(\n) {\n\n})';
const V8_REFUSAL = 'Code generation from strings disallowed for this context';
const LAST_DENIAL = 'stanchion.denial';

function demandEval(guard: AnyFunction, resource: string): Principal {
  const actor = authority.stack.caller(guard, 'eval');
  const error = check(callBy(actor, guard), { permission: 'eval', kind: 'name', resource });
  if (error) throw error;
  return actor;
}

/** The scripts whose imports are judged, by path. Imports from any other are Node's own, such as the entry's. */
export const importers = new Set<string>();

/** Whoever compiles a script picks its name, so frames of that name count as theirs, and not as the named file's. */
function admitScript(guard: AnyFunction, name: string | undefined, mayImport = false): string | undefined {
  const actor = demandEval(guard, 'compiling a script');
  if (name === undefined || actor.unrestricted || authority.isTool(actor)) return name;
  const { principals } = authority;
  const isFile = isProgram(name) && (isAbsolute(name) || name.startsWith('file:'));
  const owner = isFile ? actor : principals.unowned(actor.name);
  if (mayImport) {
    // The loader knows an importer only by its normalised path, so the script must own that.
    const path = resolve(isFile && !isAbsolute(name) ? fileURLToPath(name) : name);
    const claimed = principals.claim(isProgram(path) ? path : `/vm${path}`, owner);
    importers.add(claimed);
    return claimed;
  }
  if (!isProgram(name)) return `vm:${name}`;
  return isFile || name.startsWith('[') ? principals.claim(name, owner) : name;
}

/** The name under which text that is no file's may be compiled, where Node's own loader will serve its imports. */
export const admitImportingScript = (guard: AnyFunction, name: string): string => admitScript(guard, name, true)!;

function guardCompiler(key: string, optionsIndex: number): void {
  before(vm, key, (guard, args) => {
    const given = args[optionsIndex];
    const options: { filename?: unknown; importModuleDynamically?: unknown } =
      typeof given === 'string' ? { filename: given } : { ...(given as object) };
    const mayImport = typeof options.importModuleDynamically === 'symbol';
    const { filename = mayImport ? 'evalmachine.<anonymous>' : undefined } = options;
    const admitted = admitScript(guard, typeof filename === 'string' ? filename : undefined, mayImport);
    if (admitted !== undefined) options.filename = admitted;
    if (typeof given === 'string' || (typeof given === 'object' && given !== null)) args[optionsIndex] = options;
  });
}

/** V8 has wrapped a Function constructor's source already, and insists on where its parameters end. */
function throwingSource(source: string, statement: string): string {
  const [, head, parameters] = /^(\((?:async )?function\*? anonymous\()(.*?)\n\) \{/s.exec(source) ?? [];
  // Default values are code too, so the parameters are blanked.
  return head === undefined ? statement : `${head}${' '.repeat(parameters!.length)}\n) {\n${statement}\n})`;
}

/** V8 throws an EvalError of its own for code that is refused. If nobody catches it, the last denial stands in. */
function refuseAtOnce(denial: unknown): never {
  translateUncaught((thrown) => {
    // The error may come from another realm, where `instanceof` would fail.
    const isRefusal = isNativeError(thrown) && thrown.name === 'EvalError' && thrown.message === V8_REFUSAL;
    return isRefusal ? denial : thrown;
  });
  throw denial;
}

function guardStrings(): void {
  // A denied function throws when it is called, which may be later. Only the newest few denials are kept for it.
  const denials: PermissionError[] = [];
  let count = 0;
  defineProperty(globalThis, Symbol.for(LAST_DENIAL), { value: (index: number) => denials[index] });
  onGeneratedCode(function checked(source) {
    try {
      if (!core.isStringLiteral(source)) demandEval(checked, 'code made from a string');
      return source;
    } catch (error) {
      // Libraries make an empty function to learn whether they can, and need to hear "no" at once.
      if (source === EMPTY_FUNCTION) refuseAtOnce(error);
      const index = count++ % 64;
      denials[index] = error as PermissionError;
      const fallback = `new EvalError("no eval permission")`;
      return throwingSource(source, `throw globalThis[Symbol.for("${LAST_DENIAL}")]?.(${index}) ?? ${fallback}`);
    }
  });
}

export function guardGeneratedCode(hasPolicy: boolean): void {
  if (!hasPolicy) return;
  if (authority.learning) (require('./copied-env.js') as typeof import('./copied-env.js')).watchCopiedEnvironments();
  guardStrings();
  const NativeScript = getPrototypeOf(vm.Script.prototype) as object;
  for (const key of ['Script', 'createScript', 'runInThisContext']) guardCompiler(key, 1);
  for (const key of ['compileFunction', 'runInContext', 'runInNewContext']) guardCompiler(key, 2);
  before(vm, 'SourceTextModule', (guard, args) => {
    const options = (args[1] = { ...(args[1] as object) }) as { identifier?: unknown };
    const admitted = admitScript(guard, typeof options.identifier === 'string' ? options.identifier : undefined);
    if (admitted !== undefined) options.identifier = admitted;
  });
  // The native base class compiles without a check, so running is checked as well.
  before(NativeScript, 'runInContext', (guard) => {
    if (authority.enforcing) demandEval(guard, 'running a script');
  });
}
