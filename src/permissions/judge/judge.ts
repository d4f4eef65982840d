// The Judge decides whether code may do what it asks. It is given an actor (the package whose code made the call) and a
// use (such as "read this file"), and gives a refusal or nothing. It throws no denial and logs none, so that enforcing,
// audit mode and `learn` can share it.
//
// The hard case is a helper that many packages share, such as graceful-fs. It should have only the grants of the
// package that it is working for, and only the stack shows which that is. Reading the stack is slow, so the actor's own
// grants are asked first. A shortcut may save time, but must never change a verdict.
//
// docs/judge.md defines the terms and gives the rules as an ordered table. The numbers in the comments here are its
// rows.
import type { Permission, Use } from '../../io/use.js';
import { ownCode } from '../../host/native.js';
import type { AnyFunction } from '../../kernel/primordials.js';
import type { CallStack } from './call-stack.js';
import { MODULES, basename, isInside, sep } from '../../host/paths.js';
import { FlagRules, type ProcessFlags } from './flag-rules.js';
import type { GrantSet } from './grant-set.js';
import { isVainSearch } from '../../io/path-matcher.js';
import type { Principal, Principals } from './principals.js';

export type { ProcessFlags };

export interface Refusal {
  reason: 'no-grant' | 'denied' | 'protected' | 'no-flag' | 'denied-by-flag' | 'hidden-by-flag';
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
  /** Files and folders that only an entry naming them lets anyone write. */
  protectedPaths: readonly string[];
  onFirstUse(holder: string, permission: Permission, entry: string | true): void;
  /**
   * Hears of a look for a missing file that was allowed only because of where the project lies, as the refusal that it
   * would be elsewhere. `learn` needs these, since home or the temp folder may lie above the project on one machine only.
   */
  onVainSearch?: ((refusal: Refusal) => void) | undefined;
}

/** The result of following the stack outwards for as long as it shows packages that depend on the actor. */
type Trail = Pick<Refusal, 'principal' | 'needsOwnGrant'>;

/** Above this many granting packages, reading the stack is cheaper than checking each grant. */
const FEW_GRANTORS = 8;
/** How many installed packages one call looks at on behalf of the shortcut, so that no request waits for them all. */
const CHECKED_FOR_EACH_CALL = 4;

const isReadOrClock = ({ permission }: Use): boolean => permission === 'read' || permission === 'hrtime';

/** Whether `passes` lets this use through to an heir. The grantor's own grants must allow it too. */
function passesOn({ grants }: Principal, heir: Principal, use: Use, floor?: string): boolean {
  const part = grants!.partFor(heir.name);
  return part === undefined || part.allowing(use, floor) !== undefined;
}

export class Judge {
  readonly #flags: FlagRules | undefined;
  readonly #protected: string[];

  constructor(
    readonly principals: Principals,
    readonly stack: CallStack,
    readonly options: JudgeOptions,
  ) {
    this.#flags = options.flags && new FlagRules(options.flags, principals.places);
    this.#protected = [...options.protectedPaths];
  }

  /** Undefined if `actor` may do this. `above` is the function that the program called. */
  refusal(actor: Principal, use: Use, above: AnyFunction): Refusal | undefined {
    if (actor.exempt) return undefined;
    const byFlags = this.#reasonOfFlags(actor, use, above);
    if (byFlags) return { reason: byFlags, principal: actor, actor, needsOwnGrant: false, use };
    if (actor.unrestricted) return undefined;

    const floor = use.permission === 'write' ? this.#protectedFloor(use) : undefined;
    const denier = this.#findDenier(actor, use, floor, above);
    if (denier) return { reason: 'denied', principal: denier, actor, needsOwnGrant: false, use };
    if (this.#entryAllows(actor, use, floor) || this.#allowsWithoutStack(actor, use) || this.#needsNoGrant(actor, use))
      return undefined;

    if (use.needsNoGrant) return undefined;
    if (!isVainSearch(use, this.principals.places.root)) return this.#refusalByCallers(actor, use, floor, above);
    const { onVainSearch } = this.options;
    const elsewhere = onVainSearch && this.#refusalByCallers(actor, use, floor, above);
    if (elsewhere) onVainSearch(elsewhere);
    return undefined;
  }

  /** Rows 2 and 3. */
  #reasonOfFlags(actor: Principal, use: Use, above: AnyFunction): Refusal['reason'] | undefined {
    const objection = this.#flags?.objection(use);
    if (objection !== 'unlisted') return objection;
    if (this.#needsNoGrant(actor, use) || isVainSearch(use, this.principals.places.root)) return undefined;
    const ownsIt = (caller: Principal): true | undefined =>
      (this.#readsOwnFile(caller, use) && this.principals.dependsOn(caller, actor)) || undefined;
    return use.permission === 'read' && this.stack.climb(actor, above, ownsIt) ? undefined : 'no-flag';
  }

  /** Rows 5 to 7: the principal whose `deny` stops this. It is the actor, or a package that the actor is working for. */
  #findDenier(actor: Principal, use: Use, floor: string | undefined, above: AnyFunction): Principal | undefined {
    if (actor.grants?.denies(use)) return actor;
    const { principals } = this;
    const { all, withExceptions } = principals.grantorsOf(actor);
    const deniers = withExceptions.filter(({ grants }) => grants!.denies(use));
    if (deniers.length === 0) return undefined;
    // A caller that inherits grants may itself be working for a denier, so the search goes on past it.
    const isClient = (caller: Principal): boolean =>
      all.has(caller) || (principals.dependsOn(caller, actor) && principals.grantorsOf(caller).all.size === 0);
    const client = this.stack.climb(actor, above, (caller) => (isClient(caller) ? caller : undefined));
    if (client) return deniers.includes(client) ? client : undefined;
    const grantors = [...all].filter((grantor) => passesOn(grantor, actor, use, floor));
    const others = [actor, ...grantors].filter((other) => !deniers.includes(other));
    return others.some(({ grants }) => grants?.allowing(use, floor) !== undefined) ? undefined : deniers[0];
  }

  /** Whether a principal's own entry in the policy allows the use. The first use of each grant is reported. */
  #entryAllows({ grants }: Principal, use: Use, floor?: string): boolean {
    const entry = grants?.allowing(use, floor);
    return entry !== undefined && this.#takeGrant(grants!, use, entry);
  }

  #takeGrant(grants: GrantSet, use: Use, entry: string | true): boolean {
    if (grants.denies(use)) return false;
    if (grants.noteUse(use.permission, entry)) this.options.onFirstUse(grants.holder, use.permission, entry);
    return true;
  }

  /**
   * A shortcut for reads and clocks, where reading the stack would be much of the cost. A grant is uncontested if no
   * installed package outside its grantor's family depends on the actor. Then every caller that the stack could show is
   * allowed by one of rows 10 to 14, so there is no need to look.
   */
  #allowsWithoutStack(actor: Principal, use: Use): boolean {
    if (!isReadOrClock(use) || this.principals.grantorsOf(actor).all.size > FEW_GRANTORS) return false;
    return this.#uncontestedGrantAllows(actor, use, CHECKED_FOR_EACH_CALL);
  }

  /** Row 11. */
  #uncontestedGrantAllows(actor: Principal, use: Use, mostChecked?: number): boolean {
    for (const grantor of this.principals.grantorsOf(actor).all) {
      const entry = grantor.grants!.allowing(use);
      if (entry === undefined || !passesOn(grantor, actor, use)) continue;
      if (this.principals.isContested(actor, grantor, mostChecked) !== false) continue;
      if (this.#takeGrant(grantor.grants!, use, entry)) return true;
    }
    return false;
  }

  /** Row 9, apart from searches for what is missing. */
  #needsNoGrant(actor: Principal, use: Use): boolean {
    // Hiding NODE_ENV would put frameworks into their development mode, which shows stack traces to clients.
    if (use.permission === 'env') return use.kind === 'name' && use.resource === 'NODE_ENV';
    if (use.kind === 'resolved' || this.#readsOwnFile(actor, use)) return true;
    if (use.kind !== 'metadata') return false;
    // Some packages make sure that each preload in NODE_OPTIONS exists.
    return isInside(this.principals.places.root, use.resource) || isInside(use.resource, ownCode);
  }

  #readsOwnFile(principal: Principal, { permission, kind, resource }: Use): boolean {
    if (permission !== 'read' || kind === 'anything') return false;
    const holdsIt = (folder: string): boolean =>
      isInside(resource, folder) || (kind === 'metadata' && isInside(folder, resource));
    // The loaded copies are among the installed ones, and are known without a look at the disk.
    return principal.folders.some(holdsIt) || this.principals.copiesOf(principal).some(holdsIt);
  }

  /** Rows 10 to 15. The actor has no grant of its own for this, but may be working for a package that has one. */
  #refusalByCallers(actor: Principal, use: Use, floor: string | undefined, above: AnyFunction): Refusal | undefined {
    const trail = this.#followCallers(actor, use, floor, above);
    if (!trail) return undefined;
    const isAllowed = trail.needsOwnGrant
      ? isReadOrClock(use) && this.#uncontestedGrantAllows(actor, use)
      : this.#sharedGrantAllows(actor, trail.principal, use, floor) ||
        (isReadOrClock(use) && this.#grantOfDependencyAllows(actor, trail.principal, use));
    return isAllowed ? undefined : { reason: floor === undefined ? 'no-grant' : 'protected', actor, use, ...trail };
  }

  /** Follows the stack through the packages that depend on `actor`. Undefined if one of them allows the use (row 10). */
  #followCallers(actor: Principal, use: Use, floor: string | undefined, above: AnyFunction): Trail | undefined {
    const { principals } = this;
    const grantors = principals.grantorsOf(actor).all;
    const trail: Trail = { principal: actor, needsOwnGrant: false };
    let sibling: Principal | undefined;
    const allowed = this.stack.climb(actor, above, (caller) => {
      if (grantors.has(caller) && passesOn(caller, actor, use, floor) && this.#entryAllows(caller, use, floor))
        return true;
      const isFirst = trail.principal === actor;
      trail.needsOwnGrant = caller.kind === 'unowned';
      // Both tests are needed, since two installed copies of a package can have different dependencies.
      if (!principals.dependsOn(caller, trail.principal) || !principals.dependsOn(caller, actor)) {
        // A package may hand one of its helpers a function of another, as a cache is handed its loader.
        if (!isFirst || sibling || caller.kind !== 'package') return false;
        sibling = caller;
        return undefined;
      }
      if (this.#readsOwnFile(caller, use)) return true;
      if (isFirst && sibling && !principals.dependsOn(caller, sibling)) return false;
      trail.principal = caller;
      return undefined;
    });
    return allowed ? undefined : trail;
  }

  /** Row 13. Past the trail's end the caller is unknown, so any grant that flows to both of its ends will do. */
  #sharedGrantAllows(actor: Principal, outermost: Principal, use: Use, floor: string | undefined): boolean {
    const [inner, outer] = [this.principals.grantorsOf(actor), this.principals.grantorsOf(outermost)];
    const allows = (grantor: Principal): boolean =>
      inner.all.has(grantor) &&
      passesOn(grantor, actor, use, floor) &&
      passesOn(grantor, outermost, use, floor) &&
      this.#entryAllows(grantor, use, floor);
    if (outer.recent && allows(outer.recent)) return true;
    const found = [...outer.all].find(allows);
    outer.recent = found ?? outer.recent;
    return found !== undefined;
  }

  /** Row 14. A package that depends on the grantor could have asked the grantor itself. */
  #grantOfDependencyAllows(actor: Principal, outermost: Principal, use: Use): boolean {
    const { principals } = this;
    return [...principals.grantorsOf(actor).all].some(
      (grantor) =>
        principals.dependsOn(outermost, grantor) && passesOn(grantor, actor, use) && this.#entryAllows(grantor, use),
    );
  }

  /** For a write that could change code or the policy, the "floor": a grant counts only if it names that path or one below. */
  #protectedFloor({ kind, resource }: Use): string | undefined {
    if (kind === 'anything') return undefined;
    const modules = (resource + sep).indexOf(MODULES);
    // Making or removing an empty node_modules, as Node-RED does for its plugins, changes no code.
    const isEmptyFolder = kind === 'folder' && modules + MODULES.length === resource.length + 1;
    if (modules >= 0 && !isEmptyFolder) return resource.slice(0, modules + MODULES.length - 1);
    if (basename(resource) === 'stanchion.json') return resource;
    for (const file of this.#protected) {
      if (isInside(resource, file) || (kind === 'tree' && isInside(file, resource))) return file;
    }
    return this.principals.places.packages.ownerOf(resource)?.folder;
  }
}
