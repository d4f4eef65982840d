import { fileURLToPath } from 'node:url';
import type { Grants } from '../../config/sections/permissions.js';
import { allDependencies, declaredDependencies } from '../../identity/dependency-graph.js';
import { isAbsolute } from '../../host/paths.js';
import { GrantSet } from './grant-set.js';
import type { InstalledPackage } from '../../identity/package-folders.js';
import type { Places } from '../../io/path-matcher.js';

/** The `permissions` section of the config. */
export interface PolicySection {
  app?: Grants;
  unowned?: Grants;
  packages?: Map<string, Grants>;
}

/** OpenTelemetry's wrappers around `http`, `net` and `dns`, and what runs between them and the built-in. */
const TRACERS = /^@opentelemetry\/(api$|context-|instrumentation)|^@sentry\/opentelemetry$/;

/** Whoever a call is charged to. */
export class Principal {
  /** The folders of a package's loaded copies. */
  readonly folders: string[] = [];
  /** No check can fail, so guards need not even look at the arguments. */
  exempt = false;
  /** It needs no grant, though flags still bind it. */
  unrestricted = false;
  /** It stands between everyone and the network, so its caller is charged. With a `net` grant it is charged itself. */
  relaysNetwork = false;

  constructor(
    /** `unowned` is generated code and calls with no caller. `trusted` is Node itself and Stanchion. */
    readonly kind: 'app' | 'package' | 'unowned' | 'trusted',
    /** For unowned code, the package that was running it, where that is known. */
    readonly name: string,
    readonly grants: GrantSet | undefined,
  ) {}

  dependsOn({ name }: Principal): boolean {
    return this.folders.some(
      (folder) => declaredDependencies(folder).includes(name) || allDependencies(folder).has(name),
    );
  }
}

export const trusted = new Principal('trusted', 'stanchion', undefined);
trusted.exempt = trusted.unrestricted = true;

/** A module that a loader has put in a built-in's place, such as `node:dns?iitm=true`. Every importer shares it. */
export const standIn = new Principal('unowned', 'unowned', undefined);

/** The listed packages whose grants flow to one package. */
export interface Grantors {
  all: Set<Principal>;
  withExceptions: Principal[];
  /** The one whose grant was used last, which is asked first. */
  recent: Principal | undefined;
  /** For each of them, whether some loaded package outside its family uses the heir too. */
  contested: Map<Principal, boolean>;
}

const toPath = fileURLToPath;

export class Principals {
  readonly app: Principal;
  /** Who the program's own files act as. In a child or Worker that a package started, it is that package. */
  readonly main: Principal;
  /** Changes whenever an earlier answer about a script or its grantors may no longer hold. */
  revision = 0;
  readonly #listed: Map<string, Grants>;
  readonly #unownedGrants: GrantSet | undefined;
  readonly #packages = new Map<string, Principal>();
  readonly #unowned = new Map<string, Principal>();
  readonly #byScript = new Map<string, Principal>();
  /** For each package, the listed ones that name it under `dependencies`. */
  readonly #namedBy = new Map<string, string[]>();
  /** Listed packages with no `dependencies` key, whose heirs come from their package.json. */
  readonly #open = new Set<string>();
  /** For each package, the loaded ones that declare it. It is filled only when needed. */
  readonly #dependents = new Map<string, string[]>();
  readonly #unindexed: InstalledPackage[] = [];
  readonly #grantors = new Map<Principal, Grantors>();

  constructor(
    readonly policy: PolicySection | undefined,
    readonly places: Places,
    readonly hasFlags: boolean,
    starter: string | undefined,
  ) {
    this.#listed = new Map(policy?.packages ?? []);
    for (const [name, { dependencies }] of this.#listed) {
      if (!dependencies) this.#open.add(name);
      for (const heir of dependencies ?? []) {
        if (!this.#namedBy.get(heir)?.push(name)) this.#namedBy.set(heir, [name]);
      }
    }
    this.#unownedGrants = policy?.unowned && new GrantSet('unowned', policy.unowned, places);
    this.app = this.#create('app', 'app', policy?.app && new GrantSet('app', policy.app, places));
    this.main = starter === undefined ? this.app : starter === '' ? this.unowned() : this.package(starter);
  }

  #create(kind: Principal['kind'], name: string, grants: GrantSet | undefined): Principal {
    const principal = new Principal(kind, name, grants);
    principal.unrestricted = !this.policy || (kind === 'app' && !grants);
    principal.exempt = principal.unrestricted && !this.hasFlags;
    return principal;
  }

  package(name: string): Principal {
    let principal = this.#packages.get(name);
    if (!principal) {
      const grants = this.#listed.get(name);
      principal = this.#create('package', name, grants && new GrantSet(name, grants, this.places));
      principal.relaysNetwork = TRACERS.test(name) && !grants?.net;
      this.#packages.set(name, principal);
    }
    return principal;
  }

  unowned(host = 'unowned'): Principal {
    if (!this.#unowned.has(host)) this.#unowned.set(host, this.#create('unowned', host, this.#unownedGrants));
    return this.#unowned.get(host)!;
  }

  /** The owner of a script, named by its path or URL. */
  ofScript(script: string): Principal {
    let principal = this.#byScript.get(script);
    if (!principal) this.#byScript.set(script, (principal = this.#locate(script)));
    return principal;
  }

  /** Charges a script to whoever compiled it. Gives the name to use, which is another if someone else's code has this one. */
  claim(script: string, principal: Principal): string {
    const owner = this.#byScript.get(script) ?? principal;
    if (owner !== principal) return this.claim(`${script}#${principal.name}`, principal);
    this.#byScript.set(script, principal);
    this.revision++;
    return script;
  }

  #locate(script: string): Principal {
    if (/^\[(eval|stdin|worker eval)\]$/.test(script)) return this.main;
    if (script.startsWith('node:')) return standIn;
    const file = script.startsWith('file:') ? toPath(script) : script;
    if (!isAbsolute(file)) return this.unowned();
    const owner = this.places.packages.ownerOfModule(file);
    if (!owner) return this.main;
    const principal = this.package(owner.name);
    if (!principal.folders.includes(owner.folder)) {
      principal.folders.push(owner.folder);
      this.#unindexed.push(owner);
      this.revision++;
      if (this.#open.has(owner.name) || this.#dependents.size > 0) this.#grantors.clear();
    }
    return principal;
  }

  /** The loaded packages that depend on `name`, directly or not. */
  #usersOf(name: string): Set<string> {
    for (const { name: user, folder } of this.#unindexed.splice(0)) {
      for (const used of declaredDependencies(folder))
        if (!this.#dependents.get(used)?.push(user)) this.#dependents.set(used, [user]);
    }
    const users = new Set([name]);
    for (const used of users) for (const user of this.#dependents.get(used) ?? []) users.add(user);
    return users;
  }

  /** Whether `heir` has a user that neither inherits from `grantor` nor could call `grantor` itself. */
  isContested(heir: Principal, grantor: Principal): boolean {
    const { contested } = this.grantorsOf(heir);
    if (!contested.has(grantor)) {
      const family = this.#usersOf(grantor.name);
      const isOutsider = (name: string): boolean =>
        !family.has(name) && !this.grantorsOf(this.package(name)).all.has(grantor);
      contested.set(grantor, [...this.#usersOf(heir.name)].some(isOutsider));
    }
    return contested.get(grantor)!;
  }

  grantorsOf(heir: Principal): Grantors {
    let grantors = this.#grantors.get(heir);
    if (grantors) return grantors;
    const needsIt = (name: string): boolean =>
      [...this.places.packages.foldersOf(name)].some((folder) => allDependencies(folder).has(heir.name));
    const names =
      heir.kind === 'package' ? [...(this.#namedBy.get(heir.name) ?? []), ...[...this.#open].filter(needsIt)] : [];
    const all = new Set(names.filter((name) => name !== heir.name).map((name) => this.package(name)));
    grantors = {
      all,
      withExceptions: [...all].filter(({ grants }) => grants?.hasExceptions),
      recent: undefined,
      contested: new Map(),
    };
    this.#grantors.set(heir, grantors);
    return grantors;
  }
}
