import type { Grants } from '../../config/sections/permissions.js';
import type { Permission, Use } from '../../io/use.js';
import { ownCode } from '../../host/native.js';
import type { AnyFunction } from '../../kernel/primordials.js';
import type { CallStack } from './call-stack.js';
import { MODULES, basename, isInside, sep } from '../../host/paths.js';
import { GrantSet } from './grant-set.js';
import { isVainSearch } from '../../io/path-matcher.js';
import type { Principal, Principals } from './principals.js';

/** Deno's flags. Once `closed`, what they do not allow is denied. */
export interface ProcessFlags extends Grants {
  closed: boolean;
}

export interface Refusal {
  reason: 'no-grant' | 'denied' | 'protected' | 'no-flag' | 'denied-by-flag';
  /** Whose entry in the policy decides. */
  principal: Principal;
  /** The dependency that made the call for it, or itself. */
  actor: Principal;
  /** Only a grant of its own will do, since generated code made the call. */
  needsOwnGrant: boolean;
  use: Use;
}

export interface JudgeOptions {
  flags: ProcessFlags | undefined;
  learning: boolean;
  /** Files and folders that only an entry naming them lets anyone write. */
  protectedPaths: readonly string[];
  onFirstUse(holder: string, permission: Permission, entry: string | true): void;
}

type Trail = Pick<Refusal, 'principal' | 'needsOwnGrant'>;

/** A helper with more is surely shared, and asking each would cost more than the stack. */
const FEW_GRANTORS = 8;

export class Judge {
  readonly #flags: GrantSet | undefined;
  readonly #closed: boolean;
  readonly #protected: string[];

  constructor(
    readonly principals: Principals,
    readonly stack: CallStack,
    readonly options: JudgeOptions,
  ) {
    const { closed = false, ...flags } = options.flags ?? {};
    this.#flags = options.flags && new GrantSet('flags', flags, principals.places);
    this.#closed = closed;
    this.#protected = [...options.protectedPaths];
  }

  /** Undefined if `actor` may do this. `above` is the function that the program called. */
  refusal(actor: Principal, use: Use, above: AnyFunction): Refusal | undefined {
    if (actor.exempt) return undefined;
    const byFlags = this.#flagReason(actor, use, above);
    if (byFlags) return { reason: byFlags, principal: actor, actor, needsOwnGrant: false, use };
    if (actor.unrestricted) return undefined;

    const floor = use.permission === 'write' ? this.#protectedFloor(use) : undefined;
    const denier = this.#denier(actor, use, floor, above);
    if (denier) return { reason: 'denied', principal: denier, actor, needsOwnGrant: false, use };
    if (this.#usesOwnGrant(actor, use, floor) || this.#readsUncontested(actor, use) || this.#isFree(actor, use))
      return undefined;

    const trail = this.#follow(actor, use, floor, above);
    if (!trail || (!trail.needsOwnGrant && this.#usesSharedGrant(actor, trail.principal, use, floor))) return undefined;
    return { reason: floor === undefined ? 'no-grant' : 'protected', actor, use, ...trail };
  }

  /**
   * Reading the stack costs a tenth of serving a file, and many times a clock. For those it is spared where a helper is
   * not shared with a stranger.
   */
  #readsUncontested(actor: Principal, use: Use): boolean {
    if ((use.permission !== 'read' && use.permission !== 'hrtime') || this.options.learning) return false;
    const { all } = this.principals.grantorsOf(actor);
    if (all.size > FEW_GRANTORS) return false;
    for (const grantor of all) {
      const entry = grantor.grants!.allowing(use);
      if (entry === undefined || this.principals.isContested(actor, grantor)) continue;
      if (this.#usesEntry(grantor.grants!, use, entry)) return true;
    }
    return false;
  }

  /**
   * A shared helper works for whoever called it. This follows the stack through the packages that depend on `actor`,
   * and gives the outermost, or undefined if one of them allows the use.
   */
  #follow(actor: Principal, use: Use, floor: string | undefined, above: AnyFunction): Trail | undefined {
    const grantors = this.principals.grantorsOf(actor).all;
    const trail: Trail = { principal: actor, needsOwnGrant: false };
    let sibling: Principal | undefined;
    const allowed = this.stack.climb(actor, above, (caller) => {
      if (grantors.has(caller) && this.#usesOwnGrant(caller, use, floor)) return true;
      const isFirst = trail.principal === actor;
      trail.needsOwnGrant = caller.kind === 'unowned';
      if (!caller.dependsOn(trail.principal)) {
        // A package may hand one of its helpers a function of another, as a cache is handed its loader.
        if (!isFirst || sibling || caller.kind !== 'package') return false;
        sibling = caller;
        return undefined;
      }
      if (this.#isOwnFile(caller, use)) return true;
      if (isFirst && sibling && !caller.dependsOn(sibling)) return false;
      trail.principal = caller;
      return undefined;
    });
    return allowed ? undefined : trail;
  }

  /** Where the trail is lost, the union applies: any grant that flows to both of its ends. */
  #usesSharedGrant(actor: Principal, outermost: Principal, use: Use, floor: string | undefined): boolean {
    const [inner, outer] = [this.principals.grantorsOf(actor), this.principals.grantorsOf(outermost)];
    const allows = (grantor: Principal): boolean => inner.all.has(grantor) && this.#usesOwnGrant(grantor, use, floor);
    if (outer.recent && allows(outer.recent)) return true;
    const found = [...outer.all].find(allows);
    outer.recent = found ?? outer.recent;
    return found !== undefined;
  }

  /** The principal whose `deny` stops this: the actor, or a package that it is working for. */
  #denier(actor: Principal, use: Use, floor: string | undefined, above: AnyFunction): Principal | undefined {
    if (actor.grants?.denies(use)) return actor;
    const { all, withExceptions } = this.principals.grantorsOf(actor);
    const deniers = withExceptions.filter(({ grants }) => grants!.denies(use));
    if (deniers.length === 0) return undefined;
    const isPatron = (next: Principal): boolean =>
      all.has(next) || (next.dependsOn(actor) && this.principals.grantorsOf(next).all.size === 0);
    const caller = this.stack.climb(actor, above, (next) => (isPatron(next) ? next : undefined));
    if (caller) return deniers.includes(caller) ? caller : undefined;
    const others = [actor, ...all].filter((other) => !deniers.includes(other));
    return others.some(({ grants }) => grants?.allowing(use, floor) !== undefined) ? undefined : deniers[0];
  }

  #usesOwnGrant({ grants }: Principal, use: Use, floor: string | undefined): boolean {
    const entry = grants?.allowing(use, floor);
    return entry !== undefined && this.#usesEntry(grants!, use, entry);
  }

  #usesEntry(grants: GrantSet, use: Use, entry: string | true): boolean {
    if (grants.denies(use)) return false;
    if (grants.noteUse(use.permission, entry)) this.options.onFirstUse(grants.holder, use.permission, entry);
    return true;
  }

  #isOwnFile({ folders }: Principal, { permission, kind, resource }: Use): boolean {
    if (permission !== 'read' || kind === 'anything') return false;
    return folders.some((folder) => isInside(resource, folder) || (kind === 'metadata' && isInside(folder, resource)));
  }

  /** What needs no grant. */
  #isFree(actor: Principal, use: Use): boolean {
    // Hiding NODE_ENV would put frameworks into their development mode, which shows stack traces to clients.
    if (use.permission === 'env') return use.kind === 'name' && use.resource === 'NODE_ENV';
    if (use.kind === 'resolved' || this.#isOwnFile(actor, use)) return true;
    // `learn` has to see these, since some are in folders that lie above the project only on this machine.
    if (!this.options.learning && isVainSearch(use, this.principals.places.root)) return true;
    if (use.kind !== 'metadata') return false;
    // Some packages make sure that each preload in NODE_OPTIONS exists.
    return isInside(this.principals.places.root, use.resource) || isInside(use.resource, ownCode);
  }

  #flagReason(actor: Principal, asked: Use, above: AnyFunction): Refusal['reason'] | undefined {
    if (!this.#flags || ['eval', 'worker', 'loader'].includes(asked.permission)) return undefined;
    // The inspector can undo every check, and Deno files it under sys.
    const use: Use =
      asked.permission === 'inspector' ? { permission: 'sys', kind: 'name', resource: 'inspector' } : asked;
    if (this.#flags.denies(use)) return 'denied-by-flag';
    if (!this.#closed || this.#flags.allowing(use) !== undefined || this.#isFree(actor, use)) return undefined;
    const ownsIt = (caller: Principal): true | undefined =>
      (this.#isOwnFile(caller, use) && caller.dependsOn(actor)) || undefined;
    return use.permission === 'read' && this.stack.climb(actor, above, ownsIt) ? undefined : 'no-flag';
  }

  /** If a write could change what runs or what is allowed, the path that its grant must name. */
  #protectedFloor({ kind, resource }: Use): string | undefined {
    if (kind === 'anything') return undefined;
    const modules = (resource + sep).indexOf(MODULES);
    if (modules >= 0) return resource.slice(0, modules + MODULES.length - 1);
    if (basename(resource) === 'stanchion.json') return resource;
    for (const file of this.#protected) {
      if (isInside(resource, file) || (kind === 'tree' && isInside(file, resource))) return file;
    }
    return this.principals.places.packages.ownerOf(resource)?.folder;
  }
}
