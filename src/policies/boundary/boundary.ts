// A boundary is one private copy of a library and its dependencies, together with the policy that applies to it. Rules
// sit on two sides of it. The upper bound is what the program and the library pass to each other, and the lower bound
// is what the library gets when it loads a built-in or a dependency.
//
// Loading a private copy lets the rules change what this library sees while the rest of the program keeps the real
// modules. It costs the memory of a second copy, and a dependency that must be a singleton has to be listed under
// `share`. Only the members that rules name are wrapped, unless the policy asks for a membrane, which wraps everything
// and is slower.
import { isBuiltin } from 'node:module';
import { isObject } from '../is-object.js';
import type { Membrane } from '../membrane/membrane.js';
import type { BuiltPolicy } from '../policy.js';
import { isBare, modulePath, namesClass, needsMembrane, packageOf } from '../rules/member.js';
import { RuleNode } from '../rules/rule-tree.js';
import type { CallWrapper } from '../rules/rule.js';
import { arrivalViewer, makesRuledObjects } from './arrivals.js';
import { registerBoundary } from './callers.js';
import { ClassRules } from './class-rules.js';
import { EntryPoints } from './entry-points.js';
import { MODULES_THAT_ARE_GLOBALS, guardGlobals } from './global-rules.js';
import { RuleAudit } from './rule-audit.js';
import { Viewer } from './views.js';

const membraneRules = (): typeof import('./membrane-rules.js') => require('./membrane-rules.js');

/** A private copy of a library and its dependencies, with the rules on its way in and on its way out. */
export class Boundary {
  readonly id: number = registerBoundary(this);
  /** How errors and the log name the library. */
  readonly name: string;
  /** How rules name it. */
  readonly path: readonly string[];
  readonly modules = new Map<string, NodeJS.Module>();
  readonly audit: RuleAudit;
  readonly classRules: ClassRules | undefined;
  readonly membrane: Membrane | undefined;
  readonly aroundCalls: CallWrapper | undefined;
  readonly #tree: RuleNode;
  readonly #entryPoints: EntryPoints | undefined;
  readonly #interface: Viewer;
  readonly #interfaceRules = new Map<string, RuleNode>();
  readonly #builtins = new Viewer({ keepsWrites: true });
  readonly #arrivals: Viewer | undefined;
  readonly #dependencies = new Viewer();

  /** `parent` is the boundary whose code asked for this one. Its rules bind this library too. */
  constructor(
    specifier: string,
    readonly policy: BuiltPolicy,
    readonly parent: Boundary | undefined,
  ) {
    this.name = isBare(specifier) ? packageOf(specifier) : specifier;
    this.path = modulePath(this.name);
    this.audit = new RuleAudit(this);
    const named = policy.rules.filter((rule) => !needsMembrane(rule));
    const wildcards = policy.rules.filter(needsMembrane);
    this.#tree = new RuleNode(this.name, [], named);
    this.classRules = named.some(namesClass) ? new ClassRules(this, named.filter(namesClass)) : undefined;
    this.#arrivals = this.classRules && arrivalViewer(this.classRules);
    this.aroundCalls = policy.callWrappers.reduceRight<CallWrapper | undefined>(
      (inner, outer) => (inner ? (call) => outer(() => inner(call)) : outer),
      undefined,
    );
    if (policy.membrane || wildcards.length > 0) this.membrane = membraneRules().createMembrane(this, wildcards);
    const watchesCalls = !this.membrane && (this.classRules ?? this.aroundCalls);
    this.#entryPoints = watchesCalls ? new EntryPoints(this) : undefined;
    this.#interface = this.#entryPoints?.viewer ?? new Viewer();
    guardGlobals(this, this.#tree);
  }

  contains(other: Boundary | undefined): boolean {
    return other !== undefined && (other === this || this.contains(other.parent));
  }

  shares(name: string | undefined): boolean {
    return name !== undefined && this.policy.share.includes(name);
  }

  /** Whether code inside gets anything but the real exports for a module. */
  watches(specifier: string): boolean {
    return Boolean(
      this.#rulesBelow(specifier) || this.#makesRuledObjects(specifier) || this.parent?.watches(specifier),
    );
  }

  /** The lower bound: what code inside gets for a built-in or a dependency. */
  wrapImport(specifier: string, real: unknown): unknown {
    const exports = this.parent ? this.parent.wrapImport(specifier, real) : real;
    if (!isObject(exports)) return exports;
    const node = this.#rulesBelow(specifier);
    if (!isBuiltin(specifier)) return node ? this.#dependencies.present(exports, node) : exports;
    if (this.#makesRuledObjects(specifier)) return this.#arrivals!.view(exports, node);
    return node ? this.#builtins.view(exports, node) : exports;
  }

  /** The upper bound: what the program gets for the library's exports. */
  wrapExports(specifier: string, exports: unknown): unknown {
    if (!isObject(exports)) return exports;
    const real = this.#makesRuledObjects(specifier) ? this.#arrivals!.view(exports) : exports;
    this.classRules?.watchExports(real);
    this.#entryPoints?.noteExports(real);
    const node = this.#rulesAbove(specifier);
    this.audit.sawInterface(node, real);
    const outward = this.membrane?.outward;
    const carried = outward ? outward.carry(real) : real;
    if (this.#interface.unwrap(carried) !== carried) return carried;
    const watched = node.rules.length > 0 || this.#interface.style.call;
    const face = watched ? this.#interface.view(carried, node) : carried;
    if (face !== carried) outward?.alias(real, face);
    return face;
  }

  #makesRuledObjects(specifier: string): boolean {
    return this.classRules !== undefined && isBuiltin(specifier) && makesRuledObjects(specifier, this.classRules);
  }

  #rulesAbove(specifier: string): RuleNode {
    let node = this.#interfaceRules.get(specifier);
    if (!node) this.#interfaceRules.set(specifier, (node = this.#tree.merged([modulePath(specifier), ['exports']])));
    return node;
  }

  #rulesBelow(specifier: string): RuleNode | undefined {
    if (!isBare(specifier) || packageOf(specifier) === this.name) return undefined;
    const path = modulePath(specifier);
    return MODULES_THAT_ARE_GLOBALS.has(path[0]!) ? undefined : this.#tree.descend(path);
  }
}
