import Module from 'node:module';
import type { Runtime } from 'node:inspector';
import { isNodeBefore } from './native.js';

/** These loaders no longer change. Their public hooks need a thread, miss `require(esm)` or alter how CommonJS loads. */
export const needsLoaderInternals = isNodeBefore(24, 11, 1);

type InternalRequire = <Exports>(id: string) => Exports;
let found: InternalRequire | null | undefined;

function search(): InternalRequire | null {
  if (!process.features.inspector) return null;
  const { Session } = process.getBuiltinModule('node:inspector');
  const session = new Session();
  session.connect();
  // A session on the same thread answers before `post` returns.
  const ask = <Reply>(method: string, params: object): Reply => {
    let reply: unknown;
    session.post(method, params, (_error, result) => (reply = result));
    return reply as Reply;
  };
  const properties = (object: Runtime.RemoteObject | undefined): Runtime.GetPropertiesReturnType =>
    ask('Runtime.getProperties', { objectId: object?.objectId, ownProperties: true });

  const parcel: { builtin: unknown; require?: InternalRequire } = { builtin: Module.createRequire };
  Object.defineProperty(globalThis, '$stanchionParcel', { value: parcel, configurable: true });
  try {
    const { result: remoteParcel } = ask<Runtime.EvaluateReturnType>('Runtime.evaluate', {
      expression: '$stanchionParcel',
    });
    const builtin = properties(remoteParcel).result.find(({ name }) => name === 'builtin')?.value;
    const scopes = properties(builtin).internalProperties?.find(({ name }) => name === '[[Scopes]]')?.value;
    const variables = properties(properties(scopes).result[0]?.value).result;
    ask('Runtime.callFunctionOn', {
      objectId: remoteParcel.objectId,
      functionDeclaration: 'function (require) { this.require = require; }',
      arguments: [{ objectId: variables.find(({ name }) => name === 'require')?.value?.objectId }],
    });
    return parcel.require ?? null;
  } finally {
    session.disconnect();
    Reflect.deleteProperty(globalThis, '$stanchionParcel');
  }
}

/**
 * Node's own `require`, read from a built-in's closure, or null in a build with no inspector.
 * Call it before the inspector is guarded, and never hand it out.
 */
export function internalRequire(): InternalRequire | null {
  if (found !== undefined) return found;
  try {
    return (found = search());
  } catch {
    // The parent process of `node --test` has no inspector, though its build does.
    return (found = null);
  }
}
