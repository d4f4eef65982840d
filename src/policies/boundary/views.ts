// A view is a module, or a member of one, as one side of a boundary gets it. Nobody else's copy changes.
import { promisify } from 'node:util';
import { hiddenField } from '../../kernel/hidden-field.js';
import type { AnyFunction } from '../../kernel/primordials.js';
import { isObject, isPlain } from '../is-object.js';
import { links } from '../membrane/link.js';
import { shadowMaker } from '../membrane/shadow.js';
import type { Call } from '../rules/call-outcomes.js';
import { makeCall } from '../rules/guards.js';
import type { RuleNode } from '../rules/rule-tree.js';

type Key = string | symbol;

export interface ViewStyle {
  /** Keeps what is assigned to a view off the real object, as graceful-fs's patches must be. */
  keepsWrites?: boolean;
  /** Makes each call, once the rules have let it through. */
  call?: (call: Call) => unknown;
  /** Chooses what to hand over for a member that has no rules. */
  present?: (value: object, viewer: Viewer) => unknown;
}

const views = hiddenField<View>();
const makeShadow = shadowMaker((proxy) => views.get(proxy)?.target);

export const behindView = (value: object): object => views.get(value)?.target ?? value;

/** Wrapping `call` or `bind` would let them reach the function behind the view. */
const isCommon = (key: Key, value: unknown): boolean =>
  key === 'prototype' ||
  key === 'constructor' ||
  key === '__proto__' ||
  (typeof value === 'function' &&
    key !== 'caller' &&
    key !== 'arguments' &&
    value === Reflect.get(Function.prototype, key));

/** These can never be reconfigured, so the engine wants them on the shadow too. The real object has their value. */
const isMirrored = (shadow: object, key: Key): boolean => key === (Array.isArray(shadow) ? 'length' : 'prototype');
const isLocal = (shadow: object, key: Key): boolean => Object.hasOwn(shadow, key) && !isMirrored(shadow, key);

export class Viewer {
  readonly #unruled = hiddenField<object>();
  readonly #ruled = new WeakMap<RuleNode, WeakMap<object, object>>();

  constructor(readonly style: ViewStyle = {}) {}

  /** `holder` is the object that `target` was read from. */
  view(target: object, node?: RuleNode, holder?: object): object {
    if (node && !this.#ruled.has(node)) this.#ruled.set(node, new WeakMap());
    const cache = node ? this.#ruled.get(node)! : this.#unruled;
    let proxy = cache.get(target);
    if (!proxy) cache.set(target, (proxy = new View(this, target, node, holder).proxy));
    return proxy;
  }

  /** A view if the rules need one, and otherwise what the style chooses. */
  present(value: unknown, node: RuleNode | undefined, holder?: object): unknown {
    if (!isObject(value)) return value;
    if (node && (node.below.length > 0 || (node.call && typeof value === 'function'))) {
      return this.view(value, node, holder);
    }
    return this.style.present ? this.style.present(value, this) : value;
  }

  unwrap<Value>(value: Value): Value {
    const view = isObject(value) ? views.get(value) : undefined;
    return view?.viewer === this ? (view.target as Value) : value;
  }

  /** Like `unwrap`, but a function keeps its rules: the library may call it for the program. */
  unwrapArgument<Value>(value: Value): Value {
    return typeof value === 'function' && views.get(value)?.node?.call ? value : this.unwrap(value);
  }
}

/** The shadow holds only what was assigned to the view or fixed on it. */
class View implements ProxyHandler<object> {
  readonly proxy: object;
  /** Methods of anything but a plain object may use private fields, so they must get the real receiver. */
  readonly #bindsMethods: boolean;
  readonly #invoke: AnyFunction;

  constructor(
    readonly viewer: Viewer,
    readonly target: object,
    readonly node: RuleNode | undefined,
    readonly holder: object | undefined,
  ) {
    const shadow = makeShadow(target);
    for (const key of Reflect.ownKeys(shadow)) Reflect.deleteProperty(shadow, key);
    this.proxy = new Proxy(shadow, this);
    views.set(this.proxy, this);
    this.#bindsMethods = !isPlain(target);
    const { call } = viewer.style;
    const styled = function (this: unknown, ...args: unknown[]): unknown {
      return call!({ target: target as AnyFunction, self: this, args, newTarget: new.target, object: this });
    };
    this.#invoke = call ? styled : (target as AnyFunction);
  }

  get(shadow: object, key: Key, receiver: unknown): unknown {
    const { target, viewer, node } = this;
    if (isLocal(shadow, key)) return Reflect.get(shadow, key, receiver);
    let value: unknown = Reflect.get(target, key, receiver === this.proxy ? target : receiver);
    if (isCommon(key, value)) return value;
    if (key === promisify.custom && value && node?.call) return this.#promisified(value as AnyFunction);
    // An ES module's default export answers to the module's own name.
    const child =
      key === 'default' && !node?.below.some(({ path }) => path[node.path.length] === key) ? node : node?.child(key);
    if (child?.read && child !== node) value = child.read(target, value);
    const presented = viewer.present(value, child, target);
    const isMethod = presented === value && this.#bindsMethods && typeof value === 'function' && !value.prototype;
    return isMethod ? viewer.view(value as object) : presented;
  }

  apply(_shadow: object, self: unknown, args: unknown[]): unknown {
    return this.#call(this.viewer.unwrap(self), args, undefined);
  }

  construct(_shadow: object, args: unknown[], newTarget: Function): object {
    return this.#call(undefined, args, this.viewer.unwrap(newTarget)) as object;
  }

  set(shadow: object, key: Key, value: unknown, receiver: unknown): boolean {
    if (isLocal(shadow, key)) return Reflect.set(shadow, key, value, receiver);
    if (receiver !== this.proxy) return Reflect.set(this.target, key, value, receiver);
    if (!this.viewer.style.keepsWrites || isMirrored(shadow, key))
      return Reflect.set(this.target, key, this.viewer.unwrap(value));
    return Reflect.defineProperty(shadow, key, { value, enumerable: true, writable: true, configurable: true });
  }

  has(shadow: object, key: Key): boolean {
    return Object.hasOwn(shadow, key) || Reflect.has(this.target, key);
  }

  ownKeys(shadow: object): Key[] {
    const real = Reflect.isExtensible(shadow) ? Reflect.ownKeys(this.target) : [];
    return [...new Set([...real, ...Reflect.ownKeys(shadow)])];
  }

  getOwnPropertyDescriptor(shadow: object, key: Key): PropertyDescriptor | undefined {
    const real = Reflect.getOwnPropertyDescriptor(this.target, key);
    if (real && isMirrored(shadow, key)) Reflect.defineProperty(shadow, key, real);
    if (Object.hasOwn(shadow, key) || !Reflect.isExtensible(shadow))
      return Reflect.getOwnPropertyDescriptor(shadow, key);
    if (!real) return undefined;
    const { enumerable, writable } = real;
    const get = (): unknown => this.get(Object.create(null), key, this.proxy);
    if ('value' in real && !this.node?.child(key)?.read)
      return { value: get(), enumerable, writable, configurable: true };
    return { get, set: (value) => void this.set(shadow, key, value, this.proxy), enumerable, configurable: true };
  }

  defineProperty(shadow: object, key: Key, descriptor: PropertyDescriptor): boolean {
    const local = this.viewer.style.keepsWrites || isLocal(shadow, key);
    if (!local && !Reflect.defineProperty(this.target, key, descriptor)) return false;
    if (!local && descriptor.configurable !== false && !isMirrored(shadow, key)) return true;
    this.#copyToShadow(shadow, key);
    return Reflect.defineProperty(shadow, key, descriptor);
  }

  deleteProperty(shadow: object, key: Key): boolean {
    if (!Reflect.deleteProperty(shadow, key)) return false;
    return this.viewer.style.keepsWrites || Reflect.deleteProperty(this.target, key);
  }

  getPrototypeOf(): object | null {
    return Reflect.getPrototypeOf(this.target);
  }

  setPrototypeOf(_shadow: object, prototype: object | null): boolean {
    return Reflect.setPrototypeOf(this.target, prototype);
  }

  preventExtensions(shadow: object): boolean {
    for (const key of Reflect.ownKeys(this.target)) this.#copyToShadow(shadow, key);
    Reflect.setPrototypeOf(shadow, this.getPrototypeOf());
    return Reflect.preventExtensions(shadow);
  }

  #copyToShadow(shadow: object, key: Key): void {
    const descriptor = this.getOwnPropertyDescriptor(shadow, key);
    if (descriptor) Reflect.defineProperty(shadow, key, descriptor);
  }

  #call(self: unknown, args: unknown[], newTarget: Function | undefined): unknown {
    const target = this.target as AnyFunction;
    const guard = this.node?.call;
    const object = self ?? this.holder ?? target;
    const link = links.get(target);
    link?.throwIfRevoked();
    if (guard)
      return guard({ target: this.#invoke, original: link?.original ?? target, self, args, newTarget, object });
    return (this.viewer.style.call ?? makeCall)({ target, self, args, newTarget, object });
  }

  /** `util.promisify` swaps some functions for a twin, which must obey the same rules. */
  #promisified(twin: AnyFunction): AnyFunction {
    const object = this.holder ?? this.target;
    return (...args) => this.node!.call!({ target: twin, original: async () => {}, self: undefined, args, object });
  }
}
