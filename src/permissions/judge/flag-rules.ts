// Applies `--allow-read`, `--deny-net` and the other flags that follow Deno's. They bind the whole process and know
// nothing of packages. The Judge asks them before the policy, so a flag can take a grant away and can never add one.
import type { GrantTable, Grants } from '../../config/sections/permissions.js';
import type { Places } from '../../io/path-matcher.js';
import { FLAG_PERMISSIONS, type Use } from '../../io/use.js';
import { GrantSet } from './grant-set.js';

/** The flags as the launcher hands them over. Once `closed`, what they do not allow is denied. */
export interface ProcessFlags extends Grants {
  closed: boolean;
  /** The entries of the allow flags, also where a flag with no list makes the grant itself `true`. */
  listed: GrantTable;
  /** Each entry of the deny flags, with the allow entries that are narrower and so beat it. */
  denials: Grants[];
  /** The denied variables that look unset, where the others throw. */
  hidden: GrantTable;
}

const KERNEL_FOLDER = /^\/(dev|proc|sys)(?=\/|$)/;
/** Deno treats these as ordinary files. */
const HARMLESS = /^\/dev\/(null|u?random|zero)$|^\/proc\/pressure\/|^\/proc\/\d+\/fd\/pipe:/;

export class FlagRules {
  readonly #closed: boolean;
  readonly #allowsAll: boolean;
  readonly #flags: GrantSet;
  readonly #listed: GrantSet;
  readonly #hidden: GrantSet;
  readonly #denials: GrantSet[];
  readonly #programs: GrantSet | undefined;

  constructor({ closed, listed, denials, hidden, ...flags }: ProcessFlags, places: Places) {
    this.#closed = closed;
    this.#allowsAll =
      denials.length === 0 && FLAG_PERMISSIONS.every((name) => name === 'hrtime' || flags[name] === true);
    this.#flags = new GrantSet('flags', flags, places);
    this.#listed = new GrantSet('flags', listed, places);
    this.#hidden = new GrantSet('flags', hidden, places);
    this.#denials = [...denials].map((denial) => new GrantSet('flags', denial, places));
    if (!Array.isArray(flags.run)) return;
    // A program that may be both run and replaced would stand for any program.
    const { ProgramMatcher } = require('../../io/program-matcher.js') as typeof import('../../io/program-matcher.js');
    const programs = new ProgramMatcher([...flags.run], places);
    const write = programs.entries.flatMap((entry) => programs.locate(entry));
    this.#programs = new GrantSet('flags', { deny: { write } }, places);
  }

  /** `unlisted` means that no flag speaks of the use, so it is refused unless it needs no grant. */
  objection(asked: Use): 'denied-by-flag' | 'hidden-by-flag' | 'unlisted' | undefined {
    if (asked.permission === 'eval' || asked.permission === 'worker' || asked.permission === 'loader') return undefined;
    // The inspector can undo every check, and Deno files it under sys.
    const resource = asked.permission === 'inspector' ? 'inspector' : asked.resource;
    const isFact = asked.permission === 'inspector' || asked.needsNoGrant;
    const use: Use = isFact ? { permission: 'sys', kind: 'name', resource } : asked;
    if (this.#denies(use)) return this.#hidden.allowing(use) ? 'hidden-by-flag' : 'denied-by-flag';
    return this.#closed && !this.#allows(use) ? 'unlisted' : undefined;
  }

  #denies(use: Use): boolean {
    if (this.#programs?.denies(use) && use.kind !== 'anything') return true;
    return this.#flags.denies(use) && this.#denials.some((denial) => denial.denies(use) && !namesIt(denial, use));
  }

  #allows(use: Use): boolean {
    if (use.permission === 'sys') return namesIt(this.#flags, use);
    const folder = this.#allowsAll ? undefined : kernelFolderOf(use);
    return (folder ? this.#listed.allowing(use, folder) : this.#flags.allowing(use)) !== undefined;
  }
}

/**
 * Whether an entry covers the use itself. Two things that a policy implies do not count for flags: looking at a folder
 * on the way to a granted path, and a `sys` entry that covers a related fact.
 */
function namesIt(grants: GrantSet, use: Use): boolean {
  const entry = grants.allowing(use);
  return Boolean(entry) && (use.permission !== 'sys' || entry === true || entry === use.resource);
}

/** The kernel's files give away far more than files do, so a wide `--allow-read` or `--allow-write` leaves them out. */
function kernelFolderOf({ permission, resource }: Use): string | undefined {
  if (permission !== 'read' && permission !== 'write') return undefined;
  const isHarmless = HARMLESS.test(resource) || (permission === 'read' && resource === '/dev/tty');
  return isHarmless ? undefined : KERNEL_FOLDER.exec(resource)?.[0];
}
