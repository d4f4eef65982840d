// Steps through a package's JavaScript without running it: objects, calls, and trying one trail after another.
import type { Node } from 'acorn';
import { ANY, NULLISH, OBJECTS, Type } from '../flow/js-types.js';
import type { Routine } from '../syntax/tree.js';
import { callBuiltIn, callMethodOfData, isPartOfNode, memberOfGlobal } from './built-ins.js';
import type { Registrations } from './registrations.js';
import { runFunction } from './statements.js';
import { Trail } from './trail.js';
import {
  EXHAUSTED,
  isCallable,
  known,
  opaque,
  partOf,
  type ScriptValue,
  thing,
  type Thing,
  THROWN,
  UNDEFINED,
} from './values.js';

const [MOST_TRAILS, MOST_NESTED_CALLS, MOST_PROTOTYPES] = [96, 16, 16];
/** About two seconds' worth. What has not been tried by then keeps its severity, and gets no call. */
const MOST_STEPS = 3_000_000;

export class Machine {
  trail = new Trail();
  /** The place in the chain of public calls: 1 for `b` in `require('x').a().b()`. */
  step = -1;
  /** The calls in the source that some trail has got to. */
  readonly visited = new Set<Node>();
  /** The functions that are being run, innermost last. */
  readonly running: Thing[] = [];
  /** The package's functions, and those that are stored under each property name. */
  readonly functions = new Map<Node, Thing>();
  readonly methodNames = new Map<string, Set<Node>>();
  private readonly journal: [Map<string, ScriptValue>, string, ScriptValue | undefined][] = [];
  private steps = 0;

  constructor(
    readonly registrations: Registrations,
    private readonly onBinding: (binding: Routine, args: ScriptValue[]) => void,
  ) {}

  spend(steps = 1): void {
    if ((this.steps += steps) > MOST_STEPS) throw EXHAUSTED;
  }

  /** Every change goes through here, so that it can be taken back before the next trail. */
  write(place: Map<string, ScriptValue>, key: string, value: ScriptValue): void {
    this.journal.push([place, key, place.get(key)]);
    place.set(key, value);
  }

  /** Runs `action` along each trail, early forks first. If it gives true, its changes are kept and the search ends. */
  explore(action: () => boolean | void): boolean {
    const [earlier, mark, plans] = [this.trail, this.journal.length, [[] as boolean[]]];
    for (let tried = 0; tried < Math.min(plans.length, MOST_TRAILS); tried++) {
      const plan = plans[tried]!;
      const trail = (this.trail = new Trail(plan, earlier));
      this.spend(trail.wishes.length + 10);
      if (this.attempt(action)?.result === true) return true;
      for (let fork = plan.length; fork < trail.turns.length && plans.length < MOST_TRAILS; fork++)
        plans.push([...trail.turns.slice(0, fork), true]);
      for (const [place, key, value] of this.journal.splice(mark).reverse()) {
        if (value) place.set(key, value);
        else place.delete(key);
      }
    }
    this.trail = earlier;
    return false;
  }

  /** Gives nothing if the package's code throws. */
  attempt<T>(action: () => T): { result: T } | undefined {
    const depth = this.running.length;
    try {
      return { result: action() };
    } catch (error) {
      if (error !== THROWN) throw error;
      this.running.length = depth;
      return undefined;
    }
  }

  get(object: ScriptValue, key: string | undefined): ScriptValue {
    if (!(this.trail.typesOf(object) & ~NULLISH)) throw THROWN;
    this.trail.narrow(object, ~NULLISH);
    if (key === undefined) return opaque();
    if (object.kind === 'input') return partOf(object, key);
    if (object.kind === 'known')
      return key === 'length' && typeof object.value === 'string' ? known(object.value.length) : opaque();
    let holder: ScriptValue | undefined = object;
    for (let depth = 0; holder?.kind === 'thing' && depth < MOST_PROTOTYPES; depth++) {
      const [value, getter] = [holder.properties.get(key), holder.getters?.get(key)];
      const isState = value?.kind === 'known' && (holder.madeInStep ?? Infinity) < this.step;
      if (value) return isState ? opaque(ANY, { usual: value }) : value;
      if (getter) return this.call(getter, object, []);
      if (holder.isOpen && !holder.prototype) return /^(__esModule|default|then)$/.test(key) ? UNDEFINED : opaque();
      holder = holder.prototype;
    }
    if (holder?.kind === 'opaque') return memberOfGlobal(holder, key);
    const isState = object.kind === 'thing' && (object.madeInStep ?? Infinity) < this.step;
    return isState ? opaque(ANY, { usual: UNDEFINED }) : holder ? opaque() : UNDEFINED;
  }

  set(object: ScriptValue, key: string | undefined, value: ScriptValue): void {
    if (object.kind === 'input' && key !== undefined) return this.overwrite(object);
    if (object.kind !== 'thing') return;
    if (key === undefined) object.isOpen = true;
    else if (key === '__proto__') object.prototype = value;
    else this.write(object.properties, key, value);
    const node = value.kind === 'thing' ? value.closure?.node : undefined;
    if (node && key !== undefined) this.methodNames.set(key, (this.methodNames.get(key) ?? new Set<Node>()).add(node));
  }

  /** What the package writes into the user's object is not followed, so no call is written down after that. */
  private overwrite(object: ScriptValue): void {
    this.trail.narrow(object, OBJECTS);
    this.trail.guesses++;
  }

  /** `object.name(...args)`. */
  callMethod(object: ScriptValue, name: string | undefined, args: ScriptValue[]): ScriptValue {
    const callee = this.get(object, name);
    if (isCallable(callee) || name === undefined) return this.call(callee, object, args);
    const result = callMethodOfData(this, object, name, args);
    if (result) return result;
    if (callee.kind === 'opaque' && !isPartOfNode(callee)) this.callByName(name, args);
    if (object.kind === 'input') this.trail.guesses++;
    return this.call(
      callee.kind === 'known' && object.kind === 'thing' && object.types !== Type.otherObject ? opaque() : callee,
      object,
      args,
    );
  }

  /** A method of an unknown object may be the binding of that name, unless it is more likely the package's own wrapper. */
  private callByName(name: string, args: ScriptValue[]): void {
    const wrappers = this.methodNames.get(name);
    if (wrappers && !this.running.some(({ closure }) => wrappers.has(closure!.node))) return;
    for (const binding of this.registrations.byName.get(name) ?? []) {
      this.trail.guesses++;
      this.onBinding(binding, args);
    }
  }

  call(callee: ScriptValue, self: ScriptValue, args: ScriptValue[], target: ScriptValue = UNDEFINED): ScriptValue {
    if (!(this.trail.typesOf(callee) & Type.function)) throw THROWN;
    this.trail.narrow(callee, Type.function);
    if (callee.kind === 'opaque' && callee.name) {
      const result = callBuiltIn(this, callee.name, args);
      if (result) return result;
    } else if (callee.kind === 'thing') {
      if (callee.act) return callee.act(self, args);
      if (callee.binding) this.onBinding(callee.binding, args);
      else if (callee.closure) return this.enter(callee, self, args, target);
    }
    this.runCallbacks(args, false);
    return opaque();
  }

  private enter(callee: Thing, self: ScriptValue, args: ScriptValue[], target: ScriptValue): ScriptValue {
    const repeats = this.running.filter(({ closure }) => closure!.node === callee.closure!.node).length;
    if (repeats > 1 || this.running.length > MOST_NESTED_CALLS) return opaque();
    this.running.push(callee);
    const result = runFunction(this, callee, self, args, target);
    this.running.pop();
    return result;
  }

  /** Code that is not followed may call the functions that it is given. `surely` says that it is known to. */
  runCallbacks(args: ScriptValue[], surely: boolean): void {
    for (const callback of args) {
      if (callback.kind !== 'thing' || !callback.closure || callback.isClass) continue;
      const { guesses } = this.trail;
      if (!surely) this.trail.guesses++;
      this.attempt(() => this.call(callback, opaque(), [opaque(), opaque(), opaque()]));
      this.trail.guesses = guesses;
    }
  }

  construct(callee: ScriptValue, args: ScriptValue[]): ScriptValue {
    if (callee.kind !== 'thing') {
      const result = this.call(callee, UNDEFINED, args);
      return result.kind === 'opaque' && result.types === ANY ? opaque(Type.instance) : result;
    }
    const prototype = callee.properties.get('prototype');
    const self = thing(Type.instance, { prototype, madeInStep: this.step });
    const result = this.initialize(callee, self, args, callee);
    return result.kind === 'thing' ? result : self;
  }

  /** Runs a constructor on an object, as `new` and `super(...)` do. */
  initialize(callee: ScriptValue, self: ScriptValue, args: ScriptValue[], target: ScriptValue, depth = 0): ScriptValue {
    if (callee.kind !== 'thing' || depth > MOST_PROTOTYPES) return UNDEFINED;
    callee.initialize?.(self);
    if (callee.closure || callee.binding || callee.act) return this.call(callee, self, args, target);
    return callee.prototype ? this.initialize(callee.prototype, self, args, target, depth + 1) : UNDEFINED;
  }

  /** The object and the prototypes of it that the package made. */
  chainOf(object: ScriptValue): Thing[] {
    const chain: Thing[] = [];
    for (
      let each: ScriptValue | undefined = object;
      each?.kind === 'thing' && chain.length < MOST_PROTOTYPES;
      each = each.prototype
    )
      chain.push(each);
    return chain;
  }

  keysOf(object: ScriptValue): string[] {
    if (object.kind !== 'thing') return [];
    const keys = [...object.properties.keys(), ...(object.getters?.keys() ?? [])];
    return keys.filter(
      (key) => key !== 'prototype' && key !== 'constructor' && (key !== 'length' || object.types !== Type.array),
    );
  }

  copyProperties(to: ScriptValue, from: ScriptValue): void {
    for (const key of this.keysOf(from)) this.set(to, key, this.get(from, key));
    // The user's properties are there to be read, without the checker knowing their names.
    if (to.kind === 'thing' && from.kind !== 'known' && (from.kind !== 'thing' || from.isOpen)) {
      to.isOpen = true;
      if (from.kind !== 'thing')
        for (const key of this.keysOf(to)) if (!isCallable(to.properties.get(key))) this.set(to, key, opaque());
    }
  }
}
