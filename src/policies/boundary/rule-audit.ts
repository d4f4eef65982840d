// A misspelt rule protects nothing, so a rule that cannot match is reported.
import { isBuiltin } from 'node:module';
import { suggest } from '../../config/suggest.js';
import type { WarningCode } from '../../kernel/codes.js';
import { hasSubscribers, publish } from '../../kernel/events.js';
import { UNEXPORTED_CLASSES, builtinClassesNamed, ownValue, prototypeChain } from '../builtin-classes.js';
import { builtinModule } from '../builtin-module.js';
import { isObject } from '../is-object.js';
import { fits, isPattern, modulePath, namesClass } from '../rules/member.js';
import type { RuleNode } from '../rules/rule-tree.js';
import type { Rule } from '../rules/rule.js';
import type { Boundary } from './boundary.js';

const COMMON_CLASSES = ['IncomingMessage', 'ServerResponse', 'ClientRequest', 'FileHandle', 'Socket'];
const COMMON_MODULES = ['fs', 'http', 'https', 'net', 'child_process', 'process', 'fetch'];

const keysOf = (object: object): string[] => [
  ...new Set([...prototypeChain(object)].flatMap((link) => Object.getOwnPropertyNames(link))),
];

function nearest(word: string, known: readonly string[]): string {
  const advice = suggest(word, known);
  return advice.startsWith('Did') ? ` ${advice}` : '';
}

/** What is wrong with the part of a rule's path that starts at `depth`, if anything. */
function flaw(rule: Rule, value: unknown, depth: number, advise = nearest): string | undefined {
  const key = rule.path[depth];
  const owner = rule.path.slice(0, depth).join('.');
  if (key === undefined) {
    if (rule.kind === 'on')
      return depth > 1 || Object.hasOwn(globalThis, owner) ? undefined : `${owner} is not a property.`;
    return typeof value === 'function' ? undefined : `${owner} is not a function. Use .on() for a property.`;
  }
  if (!isObject(value)) return `${owner} has no members.`;
  if (value === process.env) return undefined;
  const keys = keysOf(value);
  if (!keys.some((name) => fits(key, name))) return `${owner} has no member "${key}".${advise(key, keys)}`;
  // Reading a getter could have effects, unless a call needs to know what it gives.
  if (isPattern(key) || (rule.kind === 'on' && depth === rule.path.length - 1)) return undefined;
  return flaw(rule, Reflect.get(value, key), depth + 1, advise);
}

/** What is wrong for each of `holders`, unless one of them fits. Advice is slow to find, so it comes last. */
function flawsFor(rule: Rule, holders: object[], depth: number): string[] | undefined {
  if (holders.some((holder) => flaw(rule, holder, depth, () => '') === undefined)) return undefined;
  return holders.map((holder) => flaw(rule, holder, depth)!);
}

/** Node sets most properties of a request or a response in its constructor. */
function sampleOf(name: string): object[] {
  if (name !== 'IncomingMessage' && name !== 'ServerResponse') return [];
  const { IncomingMessage, ServerResponse } = builtinModule('node:http');
  const request = new IncomingMessage(null as never);
  return [name === 'IncomingMessage' ? request : new ServerResponse(request)];
}

export class RuleAudit {
  /** Rules that have neither matched nor been reported, by their steps: those stay the same in a merged tree. */
  readonly #open: Map<Rule['steps'], Rule>;
  readonly #flaws = new Map<Rule['steps'], string>();
  #hasLoaded = false;

  constructor(readonly boundary: Boundary) {
    this.#open = new Map(boundary.policy.rules.filter(({ optional }) => !optional).map((rule) => [rule.steps, rule]));
  }

  sawInterface(node: RuleNode, exports: object): void {
    this.#compare(node, [exports, ownValue(exports, 'default')].filter(isObject));
  }

  /** `holders` are an instance, or a class and its prototype. */
  sawClass(node: RuleNode, holders: unknown[]): void {
    this.#compare(node, holders.filter(isObject));
  }

  /** Notes a module that has loaded inside. Frameworks add methods on prototypes that inherit from Node's. */
  sawModule(specifier: string, exports: unknown): void {
    if (this.#open.size === 0 || !isObject(exports)) return;
    const path = modulePath(specifier);
    for (const rule of this.#open.values()) {
      if (path.every((name, index) => rule.path[index] === name)) this.#judge(rule, [exports], path.length);
      else if (namesClass(rule) && Object.hasOwn(exports, rule.path[1]!)) {
        const [builtin] = builtinClassesNamed(rule.path[0]!);
        if (builtin && exports instanceof builtin) this.#open.delete(rule.steps);
      }
    }
  }

  unchangeable({ rules }: RuleNode): void {
    for (const rule of rules) this.#report(rule, 'that global cannot be changed.');
  }

  /** Reports what is known once the library has loaded. The rest waits for the program's end. */
  reportAtLoad(canResolve: (specifier: string) => boolean): void {
    if (this.#hasLoaded) return;
    this.#hasLoaded = true;
    for (const rule of this.#open.values()) {
      const problem = this.#problemAtLoad(rule, canResolve);
      if (problem) this.#report(rule, problem);
    }
    if (this.#open.size === 0) return;
    if (unfinished.push(this) === 1)
      process.once('beforeExit', () => unfinished.splice(0).forEach((audit) => audit.#finish()));
  }

  #problemAtLoad(rule: Rule, canResolve: (specifier: string) => boolean): string | undefined {
    const [owner = '', key = ''] = rule.path;
    const verdict = (problem: string | undefined): string | undefined => {
      if (!problem) this.#open.delete(rule.steps);
      return problem;
    };
    if (isPattern(owner)) return verdict(rule.path.length === 2 ? undefined : 'write a wildcard owner as "*.member".');
    const samples = sampleOf(owner);
    const builtins = namesClass(rule) ? builtinClassesNamed(owner) : [];
    if (builtins.length > 0) {
      const holders = [...samples, ...builtins.flatMap((each) => [each.prototype, each])].filter(isObject);
      const problems = flawsFor(rule, holders, 1);
      if (!problems) return verdict(undefined);
      // Code may add properties to an object later, so only a near miss is sure to be a mistake.
      return rule.kind !== 'on' || problems[0]!.includes('Did you mean') ? problems[0] : undefined;
    }
    // The member may be a module of the package that has not loaded yet.
    const isScope = owner.startsWith('@');
    const inner = rule.path.slice(0, isScope ? 3 : 2).join('/');
    if (key && [inner, `${inner}.js`].some(canResolve)) return undefined;
    if (this.#flaws.has(rule.steps))
      return namesClass(rule) && rule.kind === 'on' ? undefined : this.#flaws.get(rule.steps);
    if (isBuiltin(owner)) return verdict(flaw(rule, builtinModule(owner), 1));
    if (Object.hasOwn(globalThis, owner)) return verdict(flaw(rule, Reflect.get(globalThis, owner), 1));
    if (Object.hasOwn(UNEXPORTED_CLASSES, owner)) return undefined;
    if (namesClass(rule)) {
      const advice = nearest(owner, COMMON_CLASSES);
      return advice ? `Node has no class "${owner}".${advice}` : undefined;
    }
    if ((isScope ? [`${owner}/${key}`] : [owner, `${owner}.${key}`]).some(canResolve)) return undefined;
    const library = this.boundary.path.join('.');
    const advice = nearest(owner, [library, ...COMMON_MODULES]) || ` The library's own members read "${library}.name".`;
    return `"${owner}" is no built-in, global, class or dependency.${advice}`;
  }

  #finish(): void {
    for (const rule of this.#open.values()) {
      const problem = this.#flaws.get(rule.steps) ?? `no ${rule.path[0]} with that member reached the library.`;
      this.#report(rule, problem, 'never matched');
    }
  }

  #compare(node: RuleNode, holders: object[]): void {
    for (const rule of node.rules) if (this.#open.has(rule.steps)) this.#judge(rule, holders, node.path.length);
  }

  #judge(rule: Rule, holders: object[], depth: number): void {
    const problems = flawsFor(rule, holders, depth);
    if (!problems) this.#open.delete(rule.steps);
    else if (this.#hasLoaded && rule.kind !== 'on') this.#report(rule, problems.at(-1)!, 'does not match');
    else this.#flaws.set(rule.steps, problems.at(-1)!);
  }

  #report(rule: Rule, problem: string, verb = 'can never match'): void {
    if (!this.#open.delete(rule.steps)) return;
    this.warn('STANCHION_POLICY_UNMATCHED', `.${rule.kind}('${rule.member}') ${verb}: ${problem}`, rule.member);
  }

  warn(code: WarningCode, problem: string, member?: string): void {
    const { name } = this.boundary;
    const message = `In the policy on ${name}, ${problem}`;
    // With the preload, the event log prints it.
    if (!hasSubscribers()) process.emitWarning(message, { code });
    publish('warning', { code, message, package: name, member });
  }
}

const unfinished: RuleAudit[] = [];
