// Without a membrane, calls into a library are seen by wrapping the functions that it hands out, and nothing else.
import { types } from 'node:util';
import { attempt } from '../../host/paths.js';
import { hiddenField } from '../../kernel/hidden-field.js';
import { type AnyFunction, apply, getPrototypeOf, ownKeys } from '../../kernel/primordials.js';
import { UNEXPORTED_CLASSES, isBuiltinClass, isBuiltinPrototype, nameOf, ownValue } from '../builtin-classes.js';
import { isObject, isPlain } from '../is-object.js';
import type { Call } from '../rules/call-outcomes.js';
import { denial } from '../rules/denial.js';
import { makeCall } from '../rules/guards.js';
import { startsWithCapital } from '../rules/member.js';
import type { RuleNode } from '../rules/rule-tree.js';
import type { Boundary } from './boundary.js';
import { callerScriptId, callingBoundary, callingBoundaryOf } from './callers.js';
import { heldObjects } from './held-objects.js';
import { wrapOwnMethod } from './hooks.js';
import { Viewer } from './views.js';

const isNodes = (prototype: object): boolean =>
  isBuiltinPrototype(prototype) || Object.hasOwn(UNEXPORTED_CLASSES, nameOf(ownValue(prototype, 'constructor')));

/** A name that starts with a capital is taken for a class. */
const isPublicMethod = (key: string): boolean => key[0] !== '_' && key !== 'constructor' && !startsWithCapital(key);

const listOf = (...items: unknown[]): unknown[] => items;

/** Only these can be swapped for a derived promise without the caller noticing. */
export const isBarePromise = (value: object): value is Promise<unknown> =>
  getPrototypeOf(value) === Promise.prototype && Object.keys(value).length === 0;

export class EntryPoints {
  readonly viewer = new Viewer({
    call: (call) => this.expose(this.#enter(call, true)),
    present: (value) => this.expose(value),
  });
  /** Stands in for objects whose members cannot be hooked, such as frozen ones. */
  readonly #standIns = new Viewer();
  readonly #origin = hiddenField<'program' | 'library'>();
  readonly #hookedPrototypes = new WeakSet<object>();
  /** Those of the library's own classes, each with whether it is known that no rule names it. */
  readonly #ownPrototypes = new WeakMap<object, boolean>();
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

  /** Notes the classes that the library exports. */
  noteExports(exports: object): void {
    if (types.isProxy(exports)) return;
    for (const key of ownKeys(exports)) {
      // In an import cycle, a binding may not be set yet.
      const value = attempt(() => ownValue(exports, key));
      const prototype = typeof value === 'function' && !types.isProxy(value) && ownValue(value, 'prototype');
      if (isObject(prototype) && !isBuiltinClass(value)) this.#ownPrototypes.set(prototype, false);
    }
  }

  /** `isByProgram` says that the functions among the arguments are the program's, which must come back as they are. */
  #enter(call: Call, isByProgram: boolean): unknown {
    const { args } = call;
    for (let index = 0; index < args.length; index++) {
      if (isObject(args[index])) args[index] = this.#receive(args[index] as object, isByProgram);
    }
    const { aroundCalls } = this.boundary;
    const outermost = this.#depth++ === 0;
    try {
      return aroundCalls && outermost ? aroundCalls(() => makeCall(call)) : makeCall(call);
    } finally {
      this.#depth--;
    }
  }

  #receive(given: object, isByProgram: boolean): object {
    const value = this.viewer.unwrapArgument(given);
    if (value !== given || ArrayBuffer.isView(value)) return value;
    const { classRules } = this.boundary;
    const isFunction = typeof value === 'function';
    if (this.#depth > 0 && !isFunction && this.#isOfUnruledOwnClass(value)) return value;
    const admits = classRules && !isFunction && this.#origin.get(value) !== 'library';
    const rules = admits ? classRules.putRulesOn(value, 'in') : undefined;
    if (admits && classRules.isAdmittedExchange(value)) return value;
    if (this.#mayMissRequests && this.#depth === 0) this.#noticeServer(value);
    if (isFunction && isByProgram && !this.#origin.get(value)) this.#origin.set(value, 'program');
    if (!admits) return value;
    if (rules) return this.#standIns.view(value, rules);
    const member = classRules.putRulesOnHeld(value)?.below[0]?.member;
    const reason = 'the object cannot be changed, and is inside an argument. Use new Policy({ membrane: true })';
    const error = member && denial({ package: this.boundary.name, member }, reason);
    if (error) throw error;
    return value;
  }

  /** The library passes such objects around by itself, so they are not searched for what the program put there. */
  #isOfUnruledOwnClass(object: object): boolean {
    if (types.isProxy(object)) return false;
    const prototype = getPrototypeOf(object) as object;
    const isUnruled = this.#ownPrototypes.has(prototype) && !this.boundary.classRules?.hasRulesFor(object);
    if (isUnruled) this.#ownPrototypes.set(prototype, true);
    return isUnruled;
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
      this.#ownPrototypes.set(link, false);
      this.#hookMethods(link);
    }
    this.#hookMethods(object, object);
    for (const held of depth > 0 ? heldObjects(object) : []) {
      if (typeof held === 'object' && !isPlain(held)) this.#watchInstance(held, depth - 1);
    }
    return rules;
  }

  #hookMethods(holder: object, instance?: object): void {
    for (const key of ownKeys(holder)) {
      const method = ownValue(holder, key);
      if (typeof method !== 'function' || typeof key !== 'string' || !isPublicMethod(key)) continue;
      if (this.#origin.get(method) === 'program') continue;
      wrapOwnMethod(holder, key, (target) => this.#wrapMethod(target, instance !== undefined));
    }
  }

  /** `isOwn` says that the method is one watched instance's, and not a prototype's, which all instances share. */
  #wrapMethod(target: AnyFunction, isOwn: boolean): AnyFunction {
    // oxlint-disable-next-line no-this-alias
    const points = this;
    const isWatched = (self: unknown): boolean => isOwn || (isObject(self) && points.#origin.get(self) === 'library');
    const isNewFunction = (value: unknown): boolean => typeof value === 'function' && !points.#origin.get(value);
    const isByLibrary = (script: number): boolean => points.boundary.contains(callingBoundaryOf(script, wrapper));
    function wrapper(this: unknown, first: unknown, second: unknown, third: unknown): unknown {
      /* oxlint-disable prefer-rest-params */
      let result: unknown;
      // A library may call its own small methods a million times a second. Those calls need no more than this.
      const isInnerCall = points.#depth > 0 && !new.target && arguments.length <= 3;
      if (isInnerCall && points.#isInert(first) && points.#isInert(second) && points.#isInert(third)) {
        result = apply(target, this, arguments);
        const isKnownToCaller = result === this || result === first || result === second || result === third;
        if (!isObject(result) || isKnownToCaller || !isWatched(this)) return result;
      } else if (new.target || isWatched(this)) {
        const args = apply(listOf, undefined, arguments);
        const isByProgram = points.#depth === 0 || (args.some(isNewFunction) && !isByLibrary(callerScriptId()));
        const call = { target, self: this, object: this, args, newTarget: new.target && target };
        result = points.#enter(call, isByProgram);
      } else {
        return apply(target, this, arguments);
      }
      /* oxlint-enable prefer-rest-params */
      if (result === this || points.#isSameForAll(result)) return result;
      // The library calls its own methods too, and must get its own values from them. Only the stack tells who called,
      // since the program's callbacks run in the middle of the library's calls.
      return isByLibrary(callerScriptId()) ? result : points.expose(result);
    }
    return wrapper;
  }

  /** Whether `#receive` would do nothing with this argument of a call that is made during another. */
  #isInert(value: unknown): boolean {
    if (typeof value !== 'object' || value === null) return typeof value !== 'function';
    return !types.isProxy(value) && this.#ownPrototypes.get(getPrototypeOf(value) as object) === true;
  }

  /** Whether the library and the program would get the same for a method's result, so that the caller does not matter. */
  #isSameForAll(result: unknown): boolean {
    if (!isObject(result) || ArrayBuffer.isView(result)) return true;
    const origin = this.#origin.get(result);
    return origin === 'program' || (origin === 'library' && !this.boundary.classRules?.putRulesOn(result, 'out'));
  }
}
