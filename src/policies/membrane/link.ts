// A link joins one real object (the original) to the proxy that stands for it on the other side of a membrane. It holds
// that proxy's traps. Each trap carries its arguments across to the original's side, does the operation there, and
// carries the result or the error back, so neither side gets the other's objects unwrapped.
//
// The proxy's target is not the original but an empty stand-in, the shadow (shadow.ts). JavaScript requires a proxy to
// agree with its target about frozen properties, so those are copied to the shadow in their wrapped form. Every access
// across the membrane runs a trap, which is why a membrane costs more than rules on named members.
import { types } from 'node:util';
import { ownCode } from '../../host/native.js';
import { framesAbove } from '../../identity/frames.js';
import { hiddenField } from '../../kernel/hidden-field.js';
import { type AnyFunction, apply, construct, getPrototypeOf } from '../../kernel/primordials.js';
import { isBuiltinPrototype, nameOf } from '../builtin-classes.js';
import { isObject } from '../is-object.js';
import { type CallGuard, makeCall } from '../rules/guards.js';
import type { RuleNode } from '../rules/rule-tree.js';
import type { Crossing } from './membrane.js';

type Key = string | symbol;

const { then } = Promise.prototype;
const EMPTY = Object.create(null) as object;

/** Every proxy of every membrane. */
export const links = hiddenField<Link>();

function carryDescriptor(descriptor: PropertyDescriptor, crossing: Crossing): PropertyDescriptor {
  const carried = { __proto__: null, ...descriptor } as Record<string, unknown>;
  for (const part of ['value', 'get', 'set']) if (part in carried) carried[part] = crossing.carry(carried[part]);
  return carried;
}

/** Enough frames to get past the traps of a view and of several membranes. */
const TAG_READER_DEPTH = 12;

/** Whether the built-in `toString` is reading the tag. Where the stack does not show the reader, that is the likeliest. */
function isToStringReading(): boolean {
  const isTrap = (site: NodeJS.CallSite): boolean =>
    site.getFileName()?.startsWith(ownCode) ?? (!site.isEval() && site.getFunctionName() === 'get');
  const reader = framesAbove(isToStringReading, TAG_READER_DEPTH)?.find((site) => !isTrap(site));
  return !reader || (!reader.getFileName() && reader.getFunctionName() === 'toString');
}

/**
 * `Object.prototype.toString` knows an error or an `arguments` object by an internal slot, which a proxy lacks. So the
 * proxy gives that function a `Symbol.toStringTag`. Any other reader gets `undefined`, as it would from the original.
 */
function slotTag(original: object): string | undefined {
  const tag = types.isNativeError(original) ? 'Error' : types.isArgumentsObject(original) ? 'Arguments' : undefined;
  return tag && isToStringReading() ? tag : undefined;
}

/** The traps of one proxy. `forth` carries values from the original's side to the proxy's. */
export class Link implements ProxyHandler<object> {
  readonly proxy: object;
  /** Stand-ins for properties that a wildcard rule watches, so that a descriptor does not give their value away. */
  #getters: Map<Key, () => unknown> | undefined;
  #rules: RuleNode | null | undefined;
  /** The key that this function was last read from, which names a call to it. */
  #readAs: string | undefined;
  /** A cache of facts about the original's prototype chain, since Node reads inherited members of a request very often. */
  #ancestry: { link: object; isProxy: boolean; isBuiltin: boolean }[] | undefined;

  constructor(
    readonly original: object,
    readonly forth: Crossing,
    shadow: object,
  ) {
    this.proxy = new Proxy(shadow, this);
    links.set(this.proxy, this);
  }

  get(shadow: object, key: Key, receiver: unknown): unknown {
    const { original, forth } = this;
    const inherited = receiver !== this.proxy;
    const builtin = inherited ? this.#builtinPartFor(key) : undefined;
    if (builtin !== undefined) return builtin ? Reflect.get(builtin, key, receiver) : undefined;
    this.throwIfRevoked();
    let value: unknown;
    try {
      value = forth.carry(Reflect.get(original, key, inherited ? forth.back.carry(receiver) : original));
    } catch (error) {
      throw forth.carry(error);
    }
    if (key === Symbol.toStringTag && value === undefined && !inherited && !Object.hasOwn(shadow, key))
      return slotTag(original);
    const { rules } = this;
    if (!rules || typeof key !== 'string') return value;
    const method = typeof value === 'function' ? links.get(value) : undefined;
    if (method) method.#readAs = key;
    const read = rules.child(key)?.read;
    return read ? read(receiver, value) : value;
  }

  set(_shadow: object, key: Key, value: unknown, receiver: unknown): boolean {
    const { original, forth } = this;
    const inherited = receiver !== this.proxy;
    const builtin = inherited ? this.#builtinPartFor(key) : undefined;
    if (builtin !== undefined) return Reflect.set(builtin ?? EMPTY, key, value, receiver);
    this.throwIfRevoked();
    try {
      return Reflect.set(original, key, forth.back.carry(value), inherited ? forth.back.carry(receiver) : original);
    } catch (error) {
      throw forth.carry(error);
    }
  }

  apply(_shadow: object, self: unknown, args: unknown[]): unknown {
    this.throwIfRevoked();
    if (this.original === then) return this.#then(self, args);
    const guard = this.#guardFor(self);
    if (!guard) return this.#invoke(self, args);
    return guard({
      target: this.#unguarded(),
      original: this.original,
      self,
      args,
      object: self ?? this.proxy,
      reentrant: true,
    });
  }

  construct(_shadow: object, args: unknown[], newTarget: Function): object {
    this.throwIfRevoked();
    const guard = this.#guardFor(undefined) ?? makeCall;
    return guard({ target: this.#unguarded(), self: undefined, args, newTarget, object: this.proxy }) as object;
  }

  has(shadow: object, key: Key): boolean {
    const found = this.#onOriginal(() => Reflect.has(this.original, key));
    if (!found) Reflect.deleteProperty(shadow, key);
    return found;
  }

  ownKeys(shadow: object): Key[] {
    const keys = this.#onOriginal(() => Reflect.ownKeys(this.original));
    if (!Reflect.isExtensible(shadow)) this.#dropStaleKeys(shadow, keys);
    return keys;
  }

  getOwnPropertyDescriptor(shadow: object, key: Key): PropertyDescriptor | undefined {
    const descriptor = this.#describe(key);
    if (!descriptor) Reflect.deleteProperty(shadow, key);
    else if (!descriptor.configurable) Reflect.defineProperty(shadow, key, descriptor);
    return descriptor;
  }

  defineProperty(shadow: object, key: Key, descriptor: PropertyDescriptor): boolean {
    const done = this.#onOriginal(() =>
      Reflect.defineProperty(this.original, key, carryDescriptor(descriptor, this.forth.back)),
    );
    if (done && (descriptor.configurable === false || Object.hasOwn(shadow, key))) {
      this.getOwnPropertyDescriptor(shadow, key);
    }
    return done;
  }

  deleteProperty(shadow: object, key: Key): boolean {
    return this.#onOriginal(() => Reflect.deleteProperty(this.original, key)) && Reflect.deleteProperty(shadow, key);
  }

  getPrototypeOf(): object | null {
    return this.#onOriginal(() => this.forth.carry(Reflect.getPrototypeOf(this.original)));
  }

  setPrototypeOf(_shadow: object, prototype: object | null): boolean {
    return this.#onOriginal(() => {
      const carried = this.forth.back.carry(prototype);
      // The engine stops looking for a cycle at the first proxy.
      for (let link = prototype; link; link = getPrototypeOf(link)) if (link === this.proxy) return false;
      return Reflect.setPrototypeOf(this.original, carried);
    });
  }

  isExtensible(shadow: object): boolean {
    return this.#onOriginal(() => Reflect.isExtensible(this.original)) || !this.#sealShadow(shadow);
  }

  preventExtensions(shadow: object): boolean {
    return this.#onOriginal(() => Reflect.preventExtensions(this.original)) && this.#sealShadow(shadow);
  }

  /** Calls a built-in method or getter on the original, under the rules that hold when the proxy is asked for it. */
  borrow(builtin: AnyFunction, args: unknown[]): unknown {
    this.throwIfRevoked();
    const method = links.get(this.forth.carry(builtin))!;
    const property = /^get (.*)/.exec(nameOf(builtin))?.[1];
    if (property === undefined) return method.apply(EMPTY, this.proxy, args);
    const value = method.#invoke(this.proxy, []);
    const read = this.rules?.child(property)?.read;
    return read ? read(this.proxy, value) : value;
  }

  /** The wildcard rules for this object's members. */
  get rules(): RuleNode | null {
    if (this.#rules === undefined) this.#rules = this.forth.membrane.hooks.rulesFor?.(this.original) ?? null;
    return this.#rules;
  }

  throwIfRevoked(): void {
    if (this.forth.membrane.revoked) throw this.forth.membrane.refusal();
  }

  #guardFor(self: unknown): CallGuard | undefined {
    const { rulesFor } = this.forth.membrane.hooks;
    if (!rulesFor) return undefined;
    const link = isObject(self) ? links.get(self) : this;
    const owner = link ? link.rules : rulesFor(self as object);
    return owner?.child(this.#readAs ?? (nameOf(this.original) || 'anonymous'))?.call;
  }

  /** Runs an operation on the original, unless the membrane is revoked. What it throws is carried across too. */
  #onOriginal<Result>(operation: () => Result): Result {
    this.throwIfRevoked();
    try {
      return operation();
    } catch (error) {
      throw this.forth.carry(error);
    }
  }

  #invoke(self: unknown, args: unknown[], newTarget?: Function): unknown {
    const { forth } = this;
    const { back } = forth;
    const target = this.original as AnyFunction;
    const around = forth.direction === 'out' ? forth.membrane.hooks.aroundCalls : undefined;
    try {
      const carried = back.carryAll(args);
      const receiver = back.carry(newTarget ?? self);
      if (!around && !newTarget) return forth.carry(apply(target, receiver, carried));
      const call = (): unknown =>
        newTarget ? construct(target, carried, receiver as Function) : apply(target, receiver, carried);
      return forth.carry(around ? around(call) : call());
    } catch (error) {
      throw forth.carry(error);
    }
  }

  #unguarded(): AnyFunction {
    const invoke = this.#invoke.bind(this);
    return function (this: unknown, ...args: unknown[]): unknown {
      return invoke(this, args, new.target);
    };
  }

  /** Keeps the callbacks and the derived promise on the caller's side, so that revoking rejects it and never hangs it. */
  #then(promise: unknown, [onValue, onError]: unknown[]): unknown {
    const { forth } = this;
    const fail = (error: unknown): unknown => {
      if (typeof onError === 'function') return onError(error);
      throw error;
    };
    const carryOutcome = (next: (outcome: unknown) => unknown) => (outcome: unknown) =>
      forth.membrane.revoked ? fail(forth.membrane.refusal()) : next(forth.carry(outcome));
    const succeed = (value: unknown): unknown => (typeof onValue === 'function' ? onValue(value) : value);
    return apply(then, forth.back.carry(promise), [carryOutcome(succeed), carryOutcome(fail)]);
  }

  /**
   * An object may inherit from this proxy, as a request does from Express's prototype. What it inherits from Node
   * must then run on the object itself. Gives the built-in prototype to use, null if `key` is nowhere, and
   * undefined if the other side defines it.
   */
  #builtinPartFor(key: Key): object | null | undefined {
    const ancestry = (this.#ancestry ??= []);
    for (let link: object | null = this.original, depth = 0; link; link = getPrototypeOf(link), depth++) {
      if (ancestry[depth]?.link !== link) {
        const isProxy = links.get(link) !== undefined;
        ancestry[depth] = { link, isProxy, isBuiltin: !isProxy && isBuiltinPrototype(link) };
      }
      const { isProxy, isBuiltin } = ancestry[depth]!;
      if (isBuiltin) return link;
      if (isProxy || Object.hasOwn(link, key)) return undefined;
    }
    return null;
  }

  #describe(key: Key): PropertyDescriptor | undefined {
    const descriptor = this.#onOriginal(() => Reflect.getOwnPropertyDescriptor(this.original, key));
    if (!descriptor) return undefined;
    const fixed = key === 'length' && Array.isArray(this.original);
    if (fixed || !this.rules?.child(key)?.read) return carryDescriptor(descriptor, this.forth);
    const getters = (this.#getters ??= new Map());
    if (!getters.has(key)) {
      const { proxy } = this;
      getters.set(key, (...value: unknown[]) =>
        value.length > 0 ? Reflect.set(proxy, key, value[0]) : Reflect.get(proxy, key),
      );
    }
    const access = getters.get(key);
    return { get: access, set: access, enumerable: descriptor.enumerable, configurable: descriptor.configurable };
  }

  #dropStaleKeys(shadow: object, keys: Key[]): void {
    const live = new Set(keys);
    for (const key of Reflect.ownKeys(shadow)) if (!live.has(key)) Reflect.deleteProperty(shadow, key);
  }

  /** A proxy may call itself not extensible only once its shadow has the same keys and prototype. */
  #sealShadow(shadow: object): true {
    if (!Reflect.isExtensible(shadow)) return true;
    const keys = Reflect.ownKeys(this.original);
    this.#dropStaleKeys(shadow, keys);
    for (const key of keys) Reflect.defineProperty(shadow, key, this.#describe(key)!);
    Reflect.setPrototypeOf(shadow, this.getPrototypeOf());
    Reflect.preventExtensions(shadow);
    return true;
  }
}
