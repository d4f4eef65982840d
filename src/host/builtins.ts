import { defineProperty, setPrototypeOf } from '../kernel/primordials.js';
import { wrapBuiltins } from './wrap.js';

const { moduleLoadList: loadList, getBuiltinModule } = process as NodeJS.Process & { moduleLoadList: string[] };
const waiting = new Map<string, (() => void)[]>();

function announce(entry: string): void {
  const actions = waiting.get(entry);
  waiting.delete(entry);
  // Nothing has imported this module yet. Updating the others' exports would run their lazy getters, and V8 aborts
  // if one of those is what is loading it.
  if (actions) wrapBuiltins(() => actions.forEach((action) => action()), false);
}

// Node appends to this list as each built-in finishes loading, whether through require, import or its own code.
// An append consults the prototype chain, which is the one place that sees them all.
setPrototypeOf(
  loadList,
  new Proxy(Array.prototype, {
    set(_, key, value: string, list: string[]): boolean {
      defineProperty(list, key, { value, enumerable: true, writable: true, configurable: true });
      announce(value);
      return true;
    },
  }),
);

/**
 * Calls `patch` with a built-in module before the program can use it. Modules that the program never
 * loads cost no time or memory. `name` has no `node:` prefix.
 */
export function whenBuiltinLoads<Exports>(name: string, patch: (exports: Exports) => void): void {
  const entry = `NativeModule ${name}`;
  const action = (): void => patch(getBuiltinModule(`node:${name}`) as Exports);
  if (loadList.includes(entry)) wrapBuiltins(action);
  else waiting.set(entry, [...(waiting.get(entry) ?? []), action]);
}
