// A principal is whoever a call can be charged to: a package, the app, code with no owner, or Node and Stanchion. This
// file gives each script its principal, and works out whose grants flow to whom. A package whose grants flow to a
// dependency is that dependency's grantor, and the dependency is its heir.
//
// Answers go by the policy and by what is installed, never by what has loaded, so a verdict does not depend on the
// order of `require` calls. That takes a look at node_modules, which is put off until a question needs it.
import { fileURLToPath } from 'node:url';
import type { Grants } from '../../config/sections/permissions.js';
import { allDependencies, declaredDependencies } from '../../identity/dependency-graph.js';
import { isAbsolute } from '../../host/paths.js';
import { GrantSet } from './grant-set.js';
import { listInstalledCopies } from '../../identity/installed-copies.js';
import type { Places } from '../../io/path-matcher.js';

/** The `permissions` section of the config. */
export interface PolicySection {
  builtins?: 'locked' | 'open';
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
  /** It is a tracer that wraps everyone's network calls, so its caller is charged. False if it has a `net` grant itself. */
  relaysNetwork = false;
  /** It is a tracer of any make, known by its wrapper of `require` (../tracers.ts). It is never its caller's caller. */
  wrapsRequire = false;

  constructor(
    /** `unowned` is generated code and calls with no caller. `trusted` is Node itself and Stanchion. */
    readonly kind: 'app' | 'package' | 'unowned' | 'trusted',
    /** For unowned code, the package that was running it, where that is known. */
    readonly name: string,
    readonly grants: GrantSet | undefined,
  ) {}
}

export const trusted = new Principal('trusted', 'stanchion', undefined);
trusted.exempt = trusted.unrestricted = true;

/** A module that a loader has put in a built-in's place, such as `node:dns?iitm=true`. Every importer shares it. */
export const standIn = new Principal('unowned', 'unowned', undefined);

/** The listed packages whose grants flow to one package. */
export interface Grantors {
  all: Set<Principal>;
  withExceptions: Principal[];
  /** The one whose grant was used last. Asking it first saves time, and any order gives the same verdict. */
  recent: Principal | undefined;
  /** For each of them, the search for an installed package outside its family that depends on the heir. */
  searches: Map<Principal, { unchecked: Iterator<string>; isContested: boolean | undefined }>;
}

const toPath = fileURLToPath;

export class Principals {
  readonly app: Principal;
  /** Who the program's own files act as. In a child or Worker that a package started, it is that package. */
  readonly main: Principal;
  /** Changes whenever an earlier answer about a script or its grantors may no longer hold. */
  revision = 0;
  /** The policy gives one of OpenTelemetry's wrappers a `net` grant, for all of its callers to share. */
  readonly sharesTracerGrants: boolean;
  readonly #listed: Map<string, Grants>;
  readonly #unownedGrants: GrantSet | undefined;
  readonly #packages = new Map<string, Principal>();
  readonly #unowned = new Map<string, Principal>();
  /** Who a bundle acts as where the app has no entry. */
  readonly #restrictedApp = new Principal('app', 'app', undefined);
  readonly #byScript = new Map<string, Principal>();
  /** For each package, the listed ones that name it under `dependencies`. */
  readonly #namedBy = new Map<string, string[]>();
  /** Listed packages with no `dependencies` key, whose heirs come from their package.json. */
  readonly #open = new Set<string>();
  /** The folders that bear each name. They are listed when first needed. */
  #installed: Map<string, Set<string>> | undefined;
  readonly #copies = new Map<Principal, string[]>();
  readonly #grantors = new Map<Principal, Grantors>();

  constructor(
    readonly policy: PolicySection | undefined,
    readonly places: Places,
    readonly hasFlags: boolean,
    starter: string | undefined,
  ) {
    this.#listed = new Map(policy?.packages ?? []);
    this.sharesTracerGrants = [...this.#listed].some(([name, { net }]) => net && TRACERS.test(name));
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

  /** Charges a script to whoever compiled it, and gives the name to compile it under: a new one if this one is taken. */
  claim(script: string, principal: Principal): string {
    const owner = this.#byScript.get(script) ?? principal;
    if (owner !== principal) return this.claim(`${script}#${principal.name}`, principal);
    this.#byScript.set(script, principal);
    this.revision++;
    return script;
  }

  /** Makes a bundle, which is one of the app's files, hold no grants, whether a frame names it by path or by URL. */
  restrictAppFile(file: string): void {
    for (const script of this.#byScript.keys()) {
      if ((script.startsWith('file:') ? toPath(script) : script) === file)
        this.#byScript.set(script, this.#restrictedApp);
    }
    this.revision++;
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
      this.#addCopy(owner.name, owner.folder);
    }
    return principal;
  }

  /** A copy that lies outside the project's node_modules, or was installed since, counts from when it loads. */
  #addCopy(name: string, folder: string): void {
    const folders = this.#installed?.get(name) ?? new Set<string>();
    if (folders.has(folder)) return;
    this.#installed?.set(name, folders.add(folder));
    this.#copies.clear();
    this.#grantors.clear();
    this.revision++;
  }

  #listInstalled(): Map<string, Set<string>> {
    if (this.#installed) return this.#installed;
    this.#installed = listInstalledCopies(this.places.packages.appFolders);
    for (const { name, folders } of this.#packages.values()) for (const folder of folders) this.#addCopy(name, folder);
    return this.#installed;
  }

  /** The folders of a package's installed copies. */
  copiesOf(principal: Principal): readonly string[] {
    if (principal.kind !== 'package') return [];
    let copies = this.#copies.get(principal);
    if (copies) return copies;
    // A folder can bear one name and be installed under another, or be the workspace that is running.
    const isCopy = (folder: string): boolean =>
      principal.folders.includes(folder) || this.places.packages.ownerOf(folder)?.name === principal.name;
    copies = [...(this.#listInstalled().get(principal.name) ?? [])].filter(isCopy);
    this.#copies.set(principal, copies);
    return copies;
  }

  /** Whether some copy of `user` depends on `used`, directly or not. */
  dependsOn(user: Principal, used: Principal): boolean {
    if (used.kind !== 'package') return false;
    // A direct dependency of a loaded copy is the usual answer, and needs no list of what is installed.
    if (user.folders.some((folder) => declaredDependencies(folder).includes(used.name))) return true;
    return this.copiesOf(user).some((folder) => allDependencies(folder).has(used.name));
  }

  /**
   * Whether an installed package outside the family of `grantor` depends on `heir`. The family is the grantor, its
   * heirs to everything and the packages that depend on it. This reads every package.json, so a caller that can do
   * without the answer may limit how many packages one call checks, and gets undefined until the search has ended.
   */
  isContested(heir: Principal, grantor: Principal, mostChecked = Infinity): boolean | undefined {
    const installed = this.#listInstalled();
    const { searches } = this.grantorsOf(heir);
    let search = searches.get(grantor);
    if (!search) searches.set(grantor, (search = { unchecked: installed.keys(), isContested: undefined }));
    for (let checked = 0; search.isContested === undefined && checked < mostChecked; checked++) {
      const next = search.unchecked.next();
      if (next.done) search.isContested = false;
      else if (this.#isOutsider(this.package(next.value), heir, grantor)) search.isContested = true;
    }
    return search.isContested;
  }

  #isOutsider(user: Principal, heir: Principal, grantor: Principal): boolean {
    if (user === grantor || !this.dependsOn(user, heir)) return false;
    const inheritsAll = this.grantorsOf(user).all.has(grantor) && !grantor.grants!.partFor(user.name);
    return !inheritsAll && !this.dependsOn(user, grantor);
  }

  grantorsOf(heir: Principal): Grantors {
    let grantors = this.#grantors.get(heir);
    if (grantors) return grantors;
    const needsIt = (name: string): boolean => this.dependsOn(this.package(name), heir);
    const names =
      heir.kind === 'package' ? [...(this.#namedBy.get(heir.name) ?? []), ...[...this.#open].filter(needsIt)] : [];
    const all = new Set(names.filter((name) => name !== heir.name).map((name) => this.package(name)));
    grantors = {
      all,
      withExceptions: [...all].filter(({ grants }) => grants?.hasExceptions),
      recent: undefined,
      searches: new Map(),
    };
    this.#grantors.set(heir, grantors);
    return grantors;
  }
}
