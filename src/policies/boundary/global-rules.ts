// Rules on globals such as `fetch` and `process.exit`. There is one of each, so the wrapper asks who is calling.
import { isBuiltin } from 'node:module';
import { wrapBuiltin, wrapBuiltins } from '../../host/wrap.js';
import { type AnyFunction, ownKeys } from '../../kernel/primordials.js';
import { isObject } from '../is-object.js';
import { type CallGuard, makeCall } from '../rules/guards.js';
import { isPattern } from '../rules/member.js';
import { RuleNode } from '../rules/rule-tree.js';
import type { Boundary } from './boundary.js';
import { callingBoundary } from './callers.js';
import { canHook, hookProperty } from './hooks.js';
import { Viewer } from './views.js';

/** Rules on these hold for `require('process')` too, which gives the same object. */
export const MODULES_THAT_ARE_GLOBALS = new Set(['process', 'console']);

export function guardGlobals(boundary: Boundary, tree: RuleNode): void {
  const viewer = new Viewer();
  const inside = (): boolean => boundary.contains(callingBoundary());

  function guardFunction(owner: object, key: string, guard: CallGuard): void {
    wrapBuiltin(
      owner,
      key,
      (target: AnyFunction) => {
        return function (this: unknown, ...args: unknown[]): unknown {
          const call = { target, self: this, args, newTarget: new.target, object: owner, reentrant: true };
          return inside() ? guard(call) : makeCall(call);
        };
      },
      'policies',
    );
  }

  function guardMember(owner: object, key: string, node: RuleNode): void {
    if (!canHook(owner, key)) return boundary.audit.unchangeable(node);
    if (node.call) guardFunction(owner, key, node.call);
    if (!node.read && (node.below.length === 0 || owner === globalThis)) return;
    const below = owner === globalThis ? undefined : new RuleNode(boundary.name, node.path, node.below);
    hookProperty(owner, key, (_owner, value) => {
      if (!inside()) return value;
      return viewer.present(node.read ? node.read(owner, value) : value, below, owner);
    });
  }

  wrapBuiltins(() => {
    for (const name of new Set(tree.below.map(({ path }) => path[0]!))) {
      const isModule = name === boundary.path[0] || (isBuiltin(name) && !MODULES_THAT_ARE_GLOBALS.has(name));
      if (isModule || !Object.hasOwn(globalThis, name)) continue;
      const node = tree.child(name)!;
      const global: unknown = node.below.length > 0 ? Reflect.get(globalThis, name) : undefined;
      if (node.call || node.read) guardMember(globalThis, name, node);
      if (!isObject(global)) continue;
      const named = node.below.map(({ path }) => path[1]!);
      const keys = named.flatMap((key) => (isPattern(key) ? ownKeys(global) : key in global ? [key] : []));
      for (const key of new Set(keys)) {
        const child = node.child(key);
        if (child) guardMember(global, key as string, child);
      }
    }
  });
}
