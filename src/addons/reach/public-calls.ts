// Tries each public function of a package with unknown arguments, and notes what gets through to the bindings.
// That tells an app's owner which errors plain data can reach, and which ones the package's JavaScript guards.
import type { AnyNode, Node } from 'acorn';
import { type CallShape, startsWith, type Trigger } from '../flow/call-shape.js';
import type { Addon } from '../project/discover.js';
import type { Route } from '../rules/defect.js';
import type { Routine } from '../syntax/tree.js';
import { Example, Unmet } from './example.js';
import { isGuarded, PASSED_ARGUMENTS, valueAt, wishesFor } from './hand-over.js';
import { Machine } from './machine.js';
import { Modules } from './modules.js';
import type { Registrations } from './registrations.js';
import { EXHAUSTED, input, isCallable, opaque, type ScriptValue, type Thing } from './values.js';

/** Writes the public expression that leads somewhere, given the arguments for each call in it. */
type Spelling = (example: Example) => string;

const [LONGEST_CHAIN, DEEPEST_EXPORT] = [3, 4];

export class PublicCalls {
  private readonly calls = new Map<Route, string>();
  /** For each route that JavaScript leads to: whether it was guarded each time. */
  private readonly guarded = new Map<Route, boolean>();
  private readonly routes = new Map<Routine, Route[]>();
  private readonly machine: Machine;
  private readonly modules: Modules;
  /** The objects and the functions that have been tried, each with the number of guesses that it took to get one. */
  private readonly tried = new Map<unknown, number>();
  private readonly called = new Map<unknown, number>();
  /** The public call that is being tried, if it is one. */
  private spelling: Spelling | undefined;
  private isComplete = false;

  constructor(
    private readonly addon: Addon,
    private readonly registrations: Registrations,
    private readonly accepted: Map<Routine, CallShape>,
    routes: Route[],
  ) {
    for (const route of routes)
      if (!this.routes.get(route.binding)?.push(route)) this.routes.set(route.binding, [route]);
    this.machine = new Machine(registrations, (binding, args) => this.noteCall(binding, args));
    this.modules = new Modules(this.machine, addon);
    try {
      this.tryEntry();
      this.tryTheRest();
      this.isComplete = true;
    } catch (error) {
      if (error !== EXHAUSTED && !(error instanceof RangeError)) throw error;
    }
  }

  /** A call of the package's public JavaScript that takes this route with plain data. */
  callFor(route: Route): string | undefined {
    return this.calls.get(route);
  }

  /** Whether the package's JavaScript calls the binding, and never with what this route needs. */
  guards(route: Route): boolean {
    return this.isComplete && this.guarded.get(route) === true;
  }

  private tryEntry(): void {
    const { machine, modules } = this;
    let exported: ScriptValue | undefined;
    // Loading forks on the platform and the environment. The trail that counts is one that loads the addon.
    const loadsAddon = machine.explore(() => ((exported = modules.entry), modules.loaded.has('')));
    if (!loadsAddon) {
      modules.skipsWhatThrows = true;
      exported = modules.entry;
    }
    if (!exported) return;
    machine.trail.guesses = 0;
    this.tryValue(exported, exported, () => `require(${JSON.stringify(this.addon.name)})`, true, 0);
  }

  private tryValue(value: ScriptValue, holder: ScriptValue, spell: Spelling, isPublic: boolean, depth: number): void {
    if (value.kind !== 'thing' || depth > DEEPEST_EXPORT) return;
    const { machine } = this;
    const chain = machine.chainOf(value);
    // One instance stands for its class. An object that a factory makes anew each time goes by its first function.
    const identity = isCallable(value)
      ? undefined
      : value.madeInStep === undefined
        ? this.firstFunctionOf(value)
        : value.prototype;
    const guesses = machine.trail.guesses + (isPublic ? 0 : 100);
    if (identity && (this.tried.get(identity) ?? Infinity) <= guesses) return;
    if (identity) this.tried.set(identity, guesses);
    if (isPublic && value === this.modules.loaded.get('')) this.noteBinaryExported();
    if (isCallable(value)) this.tryCall(value, holder, spell, isPublic);
    for (const key of new Set(chain.flatMap((each) => machine.keysOf(each)))) {
      const member = machine.attempt((): ScriptValue => machine.get(value, key))?.result;
      // The fields of an instance are its own business, and so is a name that starts with _ or $.
      const isField = value.madeInStep !== undefined && !isCallable(member);
      const isPrivate = /^[_$]/.test(key);
      if (member?.kind !== 'thing' || member === value || isField || /^[#\d]/.test(key)) continue;
      // The package's own private functions are tried all the same, since other packages' code calls `_write` and its like.
      if (isPrivate && !member.closure) continue;
      const access = /^[A-Za-z_$][\w$]*$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
      this.tryValue(member, value, (example) => spell(example) + access, isPublic && !isPrivate, depth + 1);
    }
  }

  /** Nothing guards a binding that the user can get at, even one whose place on the binary is not known. */
  private noteBinaryExported(): void {
    const { functions, classes } = this.registrations;
    const members = [...classes.values()].flatMap(({ construct, methods, statics }) => [
      construct,
      ...methods.values(),
      ...statics.values(),
    ]);
    const placed = new Set([...functions.values(), ...members]);
    for (const [binding, routes] of this.routes)
      if (!placed.has(binding)) for (const route of routes) this.guarded.set(route, false);
  }

  private firstFunctionOf(object: Thing): unknown {
    const first = [...object.properties.values()].find(isCallable) as Thing | undefined;
    return first?.closure?.node ?? first?.binding ?? object;
  }

  private tryCall(callee: Thing, self: ScriptValue, spell: Spelling, isPublic: boolean): void {
    const { machine } = this;
    const [step, outerSpelling] = [machine.step + 1, this.spelling];
    const guesses = machine.trail.guesses + (isPublic ? 0 : 100);
    const identity = callee.closure?.node && step > 0 ? callee.closure.node : callee;
    if (step >= LONGEST_CHAIN || (this.called.get(identity) ?? Infinity) <= guesses) return;
    this.called.set(identity, guesses);
    const prototype = callee.properties.get('prototype');
    const isClass =
      callee.isClass ||
      (prototype?.kind === 'thing' && (machine.keysOf(prototype).length > 0 || prototype.prototype !== undefined));
    const spellCall: Spelling = (example) =>
      (isClass ? `new (${spell(example)})` : spell(example)) + `(${example.listAt([step])})`;
    const args = Array.from({ length: PASSED_ARGUMENTS }, (_, index) => input([step, index]));
    machine.explore(() => {
      [machine.step, this.spelling] = [step, isPublic ? spellCall : undefined];
      const result = isClass ? machine.construct(callee, args) : machine.call(callee, self, args);
      // An object that only impossible arguments give is no base for a call that is written down.
      if (result.kind === 'thing' && isPublic && !this.spell(spellCall, [])) machine.trail.guesses++;
      this.tryValue(result, result, spellCall, isPublic, 1);
    });
    [machine.step, this.spelling] = [step - 1, outerSpelling];
  }

  /** Tries the calls of a binding's name that no public function has led to, with nothing known of their arguments. */
  private tryTheRest(): void {
    const { machine, modules } = this;
    const names = new Set(
      [...this.registrations.byName].flatMap(([name, bindings]) =>
        [...bindings].some((each) => this.routes.has(each)) ? name : [],
      ),
    );
    if (![...this.guarded.values()].includes(true) && modules.loaded.has('')) return;
    for (const file of this.addon.scripts) {
      const sites = callsOf(modules.treeOf(file), names, machine).filter(({ node }) => !machine.visited.has(node));
      if (sites.length === 0) continue;
      // A script that the entry does not load is a tool or a test of the package, unless there is no entry.
      if (!modules.loaded.has(file) && modules.loaded.has('')) continue;
      machine.explore(() => (modules.load(file), true));
      for (const { node, name, enclosing } of sites) {
        const callee = enclosing.map((each) => machine.functions.get(each)).findLast((each) => each !== undefined);
        const args = Array.from({ length: PASSED_ARGUMENTS }, () => opaque());
        if (callee && !machine.visited.has(node)) machine.explore(() => void machine.call(callee, opaque(), args));
        if (machine.visited.has(node)) continue;
        for (const binding of this.registrations.byName.get(name)!) this.noteCall(binding, args);
      }
    }
  }

  private noteCall(binding: Routine, args: ScriptValue[]): void {
    const { trail } = this.machine;
    for (const route of this.routes.get(binding) ?? []) {
      this.machine.spend(route.trigger?.shape.length);
      const isSafe = route.trigger !== undefined && isGuarded(trail, args, route.trigger);
      this.guarded.set(route, isSafe && this.guarded.get(route) !== false);
      if (isSafe || !route.trigger || !route.fromJson || trail.guesses > 0 || this.calls.has(route)) continue;
      const call = this.callWith(args, route.trigger);
      if (call) this.calls.set(route, call);
    }
    // The wrapper goes on only if the binding accepts these arguments.
    const wishes = wishesFor(trail, args, this.accepted.get(binding) ?? []);
    if (wishes) trail.wishes.push(...wishes);
    else trail.guesses++;
  }

  private callWith(args: ScriptValue[], { shape, culprit, twist, needsWord }: Trigger): string | undefined {
    if (!this.spelling || !culprit || needsWord) return undefined;
    // Without a demand on the culprit, the checker knows that some value of it fails, and not which.
    if (twist === undefined && !shape.some(({ path }) => startsWith(path, culprit))) return undefined;
    const wishes = wishesFor(this.machine.trail, args, [
      ...shape,
      ...(twist === undefined ? [] : [{ path: culprit, twist }]),
    ]);
    const value = valueAt(args, culprit);
    return wishes && this.spell(this.spelling, wishes, value.kind === 'input' ? value.path : undefined);
  }

  private spell(spelling: Spelling, wishes: CallShape, culprit?: Trigger['culprit']): string | undefined {
    const all = [...this.machine.trail.wishes, ...wishes];
    this.machine.spend(10 * all.length);
    try {
      return spelling(new Example(all, culprit));
    } catch (error) {
      if (error instanceof Unmet) return undefined;
      throw error;
    }
  }
}

/** Each `object.name(...)` in a script, with the functions around it from the outside in. */
function callsOf(
  tree: AnyNode | undefined,
  names: Set<string>,
  machine: Machine,
): { node: Node; name: string; enclosing: Node[] }[] {
  const found: ReturnType<typeof callsOf> = [];
  const visit = (node: AnyNode, enclosing: Node[]): void => {
    machine.spend(0.1);
    const property =
      node.type === 'CallExpression' && node.callee.type === 'MemberExpression' ? node.callee.property : undefined;
    if (property?.type === 'Identifier' && names.has(property.name))
      found.push({ node, name: property.name, enclosing });
    const inner = node.type.includes('Function') ? [...enclosing, node] : enclosing;
    for (const child of Object.values(node).flat()) if (typeof child?.type === 'string') visit(child, inner);
  };
  if (tree) visit(tree, []);
  return found;
}
