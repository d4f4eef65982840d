// Without a membrane, calls into a library are seen by wrapping the functions that it hands out, and nothing else.
import { types } from 'node:util';
import { hiddenField } from '../../kernel/hidden-field.js';
import { type AnyFunction, apply, getPrototypeOf, ownKeys } from '../../kernel/primordials.js';
import { UNEXPORTED_CLASSES, isBuiltinClass, isBuiltinPrototype, nameOf, ownValue } from '../builtin-classes.js';
import { isObject, isPlain } from '../is-object.js';
import type { Call } from '../rules/call-outcomes.js';
import { denial } from '../rules/denial.js';
import { makeCall } from '../rules/guards.js';
import type { RuleNode } from '../rules/rule-tree.js';
import type { Boundary } from './boundary.js';
import { callingBoundary } from './callers.js';
import { heldObjects } from './held-objects.js';
import { wrapOwnMethod } from './hooks.js';
import { Viewer } from './views.js';

const isNodes = (prototype: object): boolean =>
  isBuiltinPrototype(prototype) || Object.hasOwn(UNEXPORTED_CLASSES, nameOf(ownValue(prototype, 'constructor')));

/** Only these can be swapped for a derived promise without the caller noticing. */
export const isBarePromise = (value: object): value is Promise<unknown> =>
  getPrototypeOf(value) === Promise.prototype && Object.keys(value).length === 0;

export class EntryPoints {
  readonly viewer = new Viewer({
    call: (call) => this.expose(this.#enter(call)),
    present: (value) => this.expose(value),
  });
  /** Stands in for objects whose members cannot be hooked, such as frozen ones. */
  readonly #standIns = new Viewer();
  readonly #origin = hiddenField<'program' | 'library'>();
  readonly #hookedPrototypes = new WeakSet<object>();
  #depth = 0;
  #mayMissRequests: boolean;

  constructor(readonly boundary: Boundary) {
    this.#mayMissRequests =
      boundary.classRules?.names.some((name) => /^(?:IncomingMessage|ServerResponse)$/.test(name)) ?? false;
  }

  /** What the program gets for a value from the library. Class instances and plain data stay themselves. */
  expose(given: unknown): unknown {
    if (!isObject(given) || ArrayBuffer.isView(given)) return given;
    const value = this.#standIns.unwrap(given);
    if (this.#origin.get(value) === 'program' || this.viewer.unwrap(value) !== value) return value;
    if (typeof value === 'function') return isBuiltinClass(value) ? value : this.viewer.view(value);
    if (isBarePromise(value)) return value.then((outcome) => this.expose(outcome));
    if (isPlain(value) || Array.isArray(value)) {
      return this.#holdsFunction(value, 2) ? this.viewer.view(value) : value;
    }
    const rules = this.#watchInstance(value, 1);
    return rules ? this.viewer.view(value, rules) : value;
  }

  #enter(call: Call): unknown {
    const { args } = call;
    for (let index = 0; index < args.length; index++) {
      if (isObject(args[index])) args[index] = this.#receive(args[index] as object);
    }
    const { aroundCalls } = this.boundary;
    const outermost = this.#depth++ === 0;
    try {
      return aroundCalls && outermost ? aroundCalls(() => makeCall(call)) : makeCall(call);
    } finally {
      this.#depth--;
    }
  }

  #receive(given: object): object {
    const value = this.viewer.unwrapArgument(given);
    if (value !== given || ArrayBuffer.isView(value)) return value;
    const { classRules } = this.boundary;
    const isFunction = typeof value === 'function';
    const admits = classRules && !isFunction && this.#origin.get(value) !== 'library';
    const rules = admits ? classRules.putRulesOn(value, 'in') : undefined;
    if (admits && classRules.isAdmittedExchange(value)) return value;
    if (this.#mayMissRequests && this.#depth === 0) this.#noticeServer(value);
    if (isFunction && this.#depth === 0 && !this.#origin.get(value)) this.#origin.set(value, 'program');
    if (!admits) return value;
    if (rules) return this.#standIns.view(value, rules);
    const member = classRules.putRulesOnHeld(value)?.below[0]?.member;
    const reason = 'the object cannot be changed, and is inside an argument. Use new Policy({ membrane: true })';
    const error = member && denial({ package: this.boundary.name, member }, reason);
    if (error) throw error;
    return value;
  }

  /** A plugin adds its own handlers to the server that it is given, and requests reach those by no wrapped function. */
  #noticeServer(value: object): void {
    if (types.isProxy(value) || this.#origin.get(value) === 'library') return;
    const server = ownValue(value, 'server');
    const isServer =
      'listen' in value || ('use' in value && 'route' in value) || (isObject(server) && 'listen' in server);
    if (!isServer || this.boundary.contains(callingBoundary())) return;
    this.#mayMissRequests = false;
    this.boundary.audit.warn(
      'STANCHION_POLICY_NEEDS_MEMBRANE',
      'rules on requests and responses miss any handler that the library adds to the server it was given. Set membrane: true.',
    );
  }

  #holdsFunction(data: object, depth: number): boolean {
    let found = false;
    for (const held of heldObjects(data)) {
      if (this.#origin.get(held) === 'program') continue;
      if (typeof held === 'function') found = true;
      else if (!isPlain(held) && !Array.isArray(held)) this.#watchInstance(held, 0);
      else if (depth > 1) found ||= this.#holdsFunction(held, depth - 1);
    }
    return found;
  }

  /** Wraps an instance's methods in place, so that it keeps its identity. */
  #watchInstance(object: object, depth: number): RuleNode | undefined {
    const rules = this.boundary.classRules?.putRulesOn(object, 'out');
    const prototype = getPrototypeOf(object) as object | null;
    if (this.#origin.get(object) || !prototype || isNodes(prototype)) return rules;
    this.#origin.set(object, 'library');
    for (
      let link = prototype;
      link && !this.#hookedPrototypes.has(link) && !isNodes(link);
      link = getPrototypeOf(link)
    ) {
      this.#hookedPrototypes.add(link);
      this.#hookMethods(link);
    }
    this.#hookMethods(object, object);
    for (const held of depth > 0 ? heldObjects(object) : []) {
      if (typeof held === 'object' && !isPlain(held)) this.#watchInstance(held, depth - 1);
    }
    return rules;
  }

  #hookMethods(holder: object, instance?: object): void {
    const origin = this.#origin;
    const enter = (call: Call, wrapper: AnyFunction): unknown => this.#enterMethod(call, wrapper);
    for (const key of ownKeys(holder)) {
      const method = ownValue(holder, key);
      if (typeof method !== 'function' || typeof key !== 'string' || /^(?:_|\p{Lu}|constructor$)/u.test(key)) continue;
      if (origin.get(method) === 'program') continue;
      wrapOwnMethod(holder, key, (target: AnyFunction) => {
        return function wrapper(this: unknown, ...args: unknown[]): unknown {
          const watched = instance !== undefined || (isObject(this) && origin.get(this) === 'library');
          if (!watched && !new.target) return apply(target, this, args);
          return enter({ target, self: this, object: this, args, newTarget: new.target && target }, wrapper);
        };
      });
    }
  }

  /** The library calls its own methods too, and must get its own values from them. */
  #enterMethod(call: Call, wrapper: AnyFunction): unknown {
    const result = this.#enter(call);
    if (!isObject(result) || result === call.self || ArrayBuffer.isView(result)) return result;
    if (this.#depth > 0 && (typeof result !== 'function' || this.#origin.get(result))) return result;
    // An instance that is watched already is the same for every caller, so the stack need not be read.
    if (this.#origin.get(result) === 'library' && !this.boundary.classRules?.putRulesOn(result, 'out')) return result;
    return this.boundary.contains(callingBoundary(wrapper)) ? result : this.expose(result);
  }
}
