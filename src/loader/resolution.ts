// Some steps must know which file a `require` names before Node has looked for it. Looking is a fifth of the time that
// a program takes to load, so it is done once, and Node is handed the answer.
import Module from 'node:module';
import { attempt } from '../host/paths.js';
import { wrapBuiltin } from '../host/wrap.js';
import { type AnyFunction, apply } from '../kernel/primordials.js';
import type { RequireCall } from './steps.js';

const resolver = Module as unknown as { _resolveFilename: AnyFunction };
let hook: AnyFunction | undefined;
let depth = 0;
/** The call that Node is about to resolve, if a step has done so already. */
let handedOver: RequireCall | undefined;

/** Whether Node is looking for a module's file. It needs `hookResolution`. */
export const isResolving = (): boolean => depth > 0;

/** The file that a `require` names. Undefined where Node will throw its own error, or has a hook that knows better. */
export function resolveAhead(call: RequireCall): string | undefined {
  const { 0: request, 1: parent, 2: isMain } = call.args;
  return (call.file ??= attempt(() => resolver._resolveFilename(request, parent, isMain) as string));
}

/** Call it as a `require` passes to Node, and with nothing once that is over. */
export function handOver(call: RequireCall | undefined): void {
  // Whoever has patched the function since would work on its own result a second time.
  handedOver = call?.file !== undefined && resolver._resolveFilename === hook ? call : undefined;
}

export function hookResolution(): void {
  if (hook) return;
  wrapBuiltin(Module, '_resolveFilename', (next) => {
    return function (this: unknown, ...args: unknown[]): unknown {
      const call = handedOver;
      handedOver = undefined;
      if (call && call.args[0] === args[0] && call.args[1] === args[1] && args[3] === undefined) return call.file;
      depth++;
      try {
        return apply(next, this, args);
      } finally {
        depth--;
      }
    };
  });
  hook = resolver._resolveFilename;
}
