// `fetch` and `WebSocket` go through a dispatcher for each request and each redirect, whether its socket is pooled or not.

export interface Dispatcher {
  dispatch(options: { origin?: unknown; dispatcher?: unknown }, handler: object): unknown;
}

/** Looks at one request, and then calls `pool.dispatch` or throws. */
export type Dispatch = (pool: Dispatcher, ...request: Parameters<Dispatcher['dispatch']>) => unknown;

const poolOf = (version: number): unknown => Reflect.get(globalThis, Symbol.for(`undici.globalDispatcher.${version}`));

/** undici 8 changed the methods of a handler, and keeps a pool for each kind. */
const sharedPool = (isNew: boolean): Dispatcher => ((isNew && poolOf(2)) || poolOf(1)) as Dispatcher;
const isNodesUndiciNew = Number.parseInt(process.versions.undici!, 10) >= 8;

/** Options that send every request through `around`. `init` may be any object, so it is overlaid and not copied. */
export function withDispatcher(init: { dispatcher?: Dispatcher }, around: Dispatch): object {
  const chosen = init.dispatcher;
  const dispatch: Dispatcher['dispatch'] = (options, handler) => {
    // Before version 8, undici leaves this in its copy of the options, and a newer pool refuses that.
    delete options.dispatcher;
    return around(chosen ?? sharedPool('onRequestStart' in handler), options, handler);
  };
  const dispatcher = new Proxy(
    { dispatch },
    { get: (_, key) => (key === 'dispatch' ? dispatch : Reflect.get(chosen ?? sharedPool(isNodesUndiciNew), key)) },
  );
  return new Proxy(
    { ...init, dispatcher },
    {
      get: (_, key) => (key === 'dispatcher' ? dispatcher : Reflect.get(init, key)),
      has: (_, key) => key === 'dispatcher' || key in init,
    },
  );
}

/** The second argument of `new WebSocket` as options. It may also be a protocol or a list of them. */
export function socketOptions(init: unknown): object {
  if (typeof init === 'object' && init !== null && !(Symbol.iterator in init)) return init;
  return init === undefined ? {} : { protocols: init };
}
