// `fetch` and `WebSocket` go through a dispatcher for each request and each redirect, whether its socket is pooled or not.

export interface Dispatcher {
  dispatch(options: { origin?: unknown; dispatcher?: unknown }, handler: object): unknown;
}

/** Looks at one request, and then calls `pool.dispatch` or throws. */
export type Dispatch = (pool: Dispatcher, ...request: Parameters<Dispatcher['dispatch']>) => unknown;

const poolKey = (version: number): symbol => Symbol.for(`undici.globalDispatcher.${version}`);
const poolOf = (version: number): unknown => Reflect.get(globalThis, poolKey(version));

/** undici 8 changed the methods of a handler, and keeps a pool for each kind. */
const sharedPool = (isNew: boolean): Dispatcher => ((isNew && poolOf(2)) || poolOf(1)) as Dispatcher;
const isNodesUndiciNew = Number.parseInt(process.versions.undici!, 10) >= 8;

/** A dispatcher that passes each request to `around`, with `chosen` or else the shared pool. */
function dispatcherThrough(around: Dispatch, chosen?: Dispatcher): Dispatcher {
  const dispatch: Dispatcher['dispatch'] = (options, handler) => {
    // Before version 8, undici leaves this in its copy of the options, and a newer pool refuses that.
    delete options.dispatcher;
    return around(chosen ?? sharedPool('onRequestStart' in handler), options, handler);
  };
  return new Proxy(
    { dispatch },
    { get: (_, key) => (key === 'dispatch' ? dispatch : Reflect.get(chosen ?? sharedPool(isNodesUndiciNew), key)) },
  );
}

/** Options that send every request through `around`. `init` may be any object, so it is overlaid and not copied. */
export function withDispatcher(init: { dispatcher?: Dispatcher }, around: Dispatch): object {
  const dispatcher = dispatcherThrough(around, init.dispatcher);
  return new Proxy(
    { ...init, dispatcher },
    {
      get: (_, key) => (key === 'dispatcher' ? dispatcher : Reflect.get(init, key)),
      has: (_, key) => key === 'dispatcher' || key in init,
    },
  );
}

/**
 * Calls `send`, which starts one `fetch`, with `around` in front of the shared pool. Undefined, with nothing sent, if
 * the pool cannot be replaced.
 *
 * This is for a `Request`, which may carry a dispatcher, such as a proxy, in a private field. One given in the options
 * would displace it. `fetch` picks its dispatcher before it returns or sends, so the pool is replaced only until then.
 */
export function withSharedPoolThrough<Result>(around: Dispatch, send: () => Result): Result | undefined {
  const key = poolKey(isNodesUndiciNew ? 2 : 1);
  const pool: unknown = Reflect.get(globalThis, key);
  const dispatcher = dispatcherThrough(around);
  const standIn = new Proxy(dispatcher, { get: (_, member) => (restore(), Reflect.get(dispatcher, member)) });
  function restore(): void {
    if (Reflect.get(globalThis, key) === standIn) Reflect.set(globalThis, key, pool);
  }
  if (!pool || !Reflect.set(globalThis, key, standIn)) return undefined;
  try {
    return send();
  } finally {
    restore();
  }
}

/** The second argument of `new WebSocket` as options. It may also be a protocol or a list of them. */
export function socketOptions(init: unknown): object {
  if (typeof init === 'object' && init !== null && !(Symbol.iterator in init)) return init;
  return init === undefined ? {} : { protocols: init };
}
