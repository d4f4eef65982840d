// Applies the rules that name a class, such as `ServerResponse.writeHead`. They are put on the real object as soon as
// it reaches the boundary, and it is then called admitted. So they also hold when Node calls the method for the
// library, as it does in a streamed reply. The price is that a rule on a method applies to everyone who calls it on
// that object.
import { whenBuiltinLoads } from '../../host/builtins.js';
import { wrapBuiltin } from '../../host/wrap.js';
import { hiddenField } from '../../kernel/hidden-field.js';
import { type AnyFunction, apply, getPrototypeOf } from '../../kernel/primordials.js';
import {
  classNames,
  isBuiltinClass,
  isBuiltinPrototype,
  nameOf,
  ownValue,
  prototypeChain,
} from '../builtin-classes.js';
import { isObject } from '../is-object.js';
import type { Direction } from '../membrane/membrane.js';
import { type CallGuard, type ReadGuard, guarded } from '../rules/guards.js';
import { RuleNode } from '../rules/rule-tree.js';
import type { Rule } from '../rules/rule.js';
import type { Boundary } from './boundary.js';
import { callingBoundary, runsFor } from './callers.js';
import { heldObjects } from './held-objects.js';
import { type ReadFilter, canHook, wrapOwnMethod, hookProperty, prepareProperty } from './hooks.js';

/** Middleware wraps these methods on each object, and a rule must see what the last wrapper passes on. */
const HTTP_CLASSES = /^(?:IncomingMessage|ServerResponse|ClientRequest|Http2ServerRe(?:quest|sponse))$/;
/** Through these, code that has one half of an exchange reaches the rest. */
const HTTP_LINKS = ['req', 'res', 'socket'];

interface Member {
  key: string;
  read: ReadGuard | undefined;
  call: CallGuard | undefined;
  /** The prototype whose wrapper enforces `call`. Without one, each object gets its own. */
  holder: object | undefined;
  /** Whether an object's own method could hide that wrapper. On an HTTP object it is middleware, which calls it. */
  shadowable: boolean;
  /** Made on demand: for reads alone, and for reads and calls. */
  filters: Record<Direction, ReadFilter[]>;
}

/** What to do with the objects of one prototype. */
interface Plan {
  node: RuleNode;
  members: Map<string, Member>;
  /** The members that may need a hook on each object. */
  hookable: Member[];
  links: string[];
}

const hasRules = (plan: Plan | undefined): plan is Plan =>
  plan !== undefined && plan.members.size + plan.links.length > 0;

const isHttpPrototype = (link: object): boolean =>
  HTTP_CLASSES.test(nameOf(ownValue(link, 'constructor'))) && isBuiltinPrototype(link);

export class ClassRules {
  readonly #tree: RuleNode;
  readonly #plans = new WeakMap<object, Plan>();
  readonly #admitted = hiddenField<Plan>();
  /** The keys wrapped on each prototype, for admitted objects or for all. */
  readonly #wrapped = new WeakMap<object, Map<string, 'admitted' | 'all'>>();

  constructor(
    readonly boundary: Boundary,
    rules: readonly Rule[],
  ) {
    this.#tree = new RuleNode(boundary.name, [], rules);
    const onHttp = rules.filter(({ path }) => HTTP_CLASSES.test(path[0]!));
    if (onHttp.length === 0) return;
    whenBuiltinLoads<typeof import('node:http')>('http', (http) => {
      const request = new http.IncomingMessage(null as never);
      for (const {
        kind,
        path: [name = '', key = ''],
      } of onHttp) {
        const prototype = (Reflect.get(http, name) as Function | undefined)?.prototype;
        if (prototype && kind !== 'on') this.#holderFor([prototype], key);
        else if (name === 'IncomingMessage' && Object.hasOwn(request, key)) prepareProperty(prototype, key);
      }
    });
  }

  get names(): string[] {
    return this.#tree.rules.map(({ path }) => path[0]!);
  }

  /** Puts the rules on an object. One that cannot be changed is left alone, and its rules are returned. */
  putRulesOn(object: object, direction: Direction): RuleNode | undefined {
    if (this.#admitted.get(object)) return undefined;
    const plan = this.#planFor(object);
    if (!hasRules(plan)) return undefined;
    for (const member of plan.hookable) {
      if (needsOwnHook(object, member) && !canHook(object, member.key)) return plan.node;
    }
    for (const member of plan.hookable) if (needsOwnHook(object, member)) this.#hook(object, member, direction);
    this.#admitted.set(object, plan);
    for (const key of plan.links) {
      const linked = (object as Record<string, unknown>)[key];
      if (isObject(linked)) this.putRulesOn(linked, direction);
    }
    return undefined;
  }

  hasRulesFor(object: object): boolean {
    return hasRules(this.#planFor(object));
  }

  /** Whether an object is a request or a response that has its rules already. */
  isAdmittedExchange(object: object): boolean {
    return Boolean(this.#admitted.get(object)?.links.length);
  }

  /** Frameworks pass the request inside a context object. Gives the rules of a held object that cannot be changed. */
  putRulesOnHeld(holder: object): RuleNode | undefined {
    if (this.#admitted.get(holder)) return undefined;
    return heldObjects(holder)
      .map((held) => this.putRulesOn(held, 'in'))
      .find(Boolean);
  }

  /** Keeps the rules when a method is called on a membrane's proxy through the method's prototype. */
  shareRulesWithProxy(object: object, twin: object): void {
    const plan = this.#admitted.get(object);
    if (plan) this.#admitted.set(twin, plan);
  }

  /** The boundary's copy of a class is its alone, so the rules on its methods hold for every instance. */
  watchExports(exports: unknown): void {
    if (!isObject(exports)) return;
    for (const value of [
      exports,
      ...this.names.map((name) => exportNamed(exports, name)),
      ownValue(exports, 'default'),
    ]) {
      const node = this.#tree.child(nameOf(value));
      if (!node || isBuiltinClass(value)) continue;
      const { prototype } = value as Function;
      this.boundary.audit.sawClass(node, [value as object, prototype]);
      for (const holder of [value as object, prototype].filter(isObject)) {
        for (const key of new Set(node.below.map(({ path }) => path[1]!))) {
          const guard = node.child(key)!.call;
          if (guard)
            this.#wrapOnce(holder, key, 'all', () => wrapOwnMethod(holder, key, (next) => guarded(next, guard)));
        }
      }
    }
  }

  #planFor(object: object): Plan | undefined {
    const prototype = getPrototypeOf(object) as object | null;
    if (!prototype) return undefined;
    let plan = this.#plans.get(prototype);
    if (plan) return plan;
    const chain = [...prototypeChain(prototype)];
    const node = this.#tree.merged(classNames(prototype).flatMap((name) => (this.#tree.child(name) ? [[name]] : [])));
    const isHttp = chain.some(isHttpPrototype);
    const links = isHttp ? HTTP_LINKS.filter((key) => key !== 'socket' || this.#tree.child('Socket')) : [];
    plan = { node, members: new Map(), hookable: [], links };
    for (const key of new Set(node.below.map(({ path }) => path[1]!))) {
      const { read, call } = node.child(key)!;
      const holder = call && this.#holderFor(chain, key);
      const covered = holder && this.#wrapped.get(holder)!.get(key) === 'all';
      const shadowable = !holder || !isHttpPrototype(holder);
      const member = { key, read, call: covered ? undefined : call, holder, shadowable, filters: { in: [], out: [] } };
      plan.members.set(key, member);
      if (read || (member.call && shadowable)) plan.hookable.push(member);
    }
    this.#plans.set(prototype, plan);
    this.boundary.audit.sawClass(node, [object]);
    return plan;
  }

  #holderFor(chain: object[], key: string): object | undefined {
    const admitted = this.#admitted;
    const layerFor =
      (holder: object) =>
      (next: AnyFunction): AnyFunction =>
        function (this: unknown, ...args: unknown[]): unknown {
          const member = isObject(this) ? admitted.get(this)?.members.get(key) : undefined;
          if (member?.holder !== holder) return apply(next, this, args);
          return member.call!({ target: next, self: this, object: this, args, reentrant: true });
        };
    const http = chain.find(isHttpPrototype);
    if (http && [...prototypeChain(http)].some((link) => typeof ownValue(link, key) === 'function')) {
      return this.#wrapOnce(http, key, 'admitted', () => (wrapBuiltin(http, key, layerFor(http), 'policies'), true));
    }
    const index = chain.findIndex((link) => Object.hasOwn(link, key));
    // A wrapper on a prototype such as Map's would slow the whole program.
    if (index < 0 || chain.slice(0, index + 1).some(isBuiltinPrototype)) return undefined;
    const holder = chain[index]!;
    return this.#wrapOnce(holder, key, 'admitted', () => wrapOwnMethod(holder, key, layerFor(holder)));
  }

  #wrapOnce(holder: object, key: string, scope: 'admitted' | 'all', wrap: () => boolean): object | undefined {
    const keys = this.#wrapped.get(holder) ?? new Map();
    if (!keys.has(key) && wrap()) this.#wrapped.set(holder, keys.set(key, scope));
    return keys.has(key) ? holder : undefined;
  }

  #hook(object: object, member: Member, direction: Direction): void {
    const hooksCalls = needsOwnCallHook(object, member);
    const filters = member.filters[direction];
    hookProperty(object, member.key, (filters[Number(hooksCalls)] ??= this.#filterFor(member, direction, hooksCalls)));
  }

  #filterFor({ read, call }: Member, direction: Direction, hooksCalls: boolean): ReadFilter {
    const { boundary } = this;
    // A rule on a property is for the side that the object was handed to.
    const applies = direction === 'in' ? () => runsFor(boundary) : () => !boundary.contains(callingBoundary());
    const wrappers = new WeakMap<object, AnyFunction>();
    return (object, held) => {
      const value = read ? read(object, held, applies) : held;
      if (!hooksCalls || typeof value !== 'function') return value;
      if (!wrappers.has(value)) wrappers.set(value, guarded(value as AnyFunction, call!));
      return wrappers.get(value);
    };
  }
}

function exportNamed(exports: object, name: string): unknown {
  try {
    return Object.hasOwn(exports, name) ? Reflect.get(exports, name) : undefined;
  } catch {
    // In an import cycle, the binding may not be set yet.
    return undefined;
  }
}

/** An own method, such as one bound in a constructor, may never reach its prototype's wrapper. */
function needsOwnCallHook(object: object, { key, call, holder, shadowable }: Member): boolean {
  return call !== undefined && (!holder || (shadowable && Object.hasOwn(object, key)));
}

const needsOwnHook = (object: object, member: Member): boolean =>
  member.read !== undefined || needsOwnCallHook(object, member);
