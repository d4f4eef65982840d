// Tells of a refusal: the error for the program, and the event for the log, with the grant that would allow it.
import { attempt, isAbsolute, isInside } from '../host/paths.js';
import { PermissionError, type PermissionFacts } from '../kernel/errors.js';
import { publish } from '../kernel/events.js';
import { type AnyFunction, captureStackTrace } from '../kernel/primordials.js';
import { blame } from '../requests/containment.js';
import { currentOwner } from '../requests/owner.js';
import { type Call, authority } from './authority.js';
import type { Refusal } from './judge/judge.js';
import type { Places } from '../io/path-matcher.js';
import type { Permission, UseKind } from '../io/use.js';
import type { Principal } from './judge/principals.js';
import { helpersIn } from './call-chain.js';
import { DistinctNeeds } from './distinct-needs.js';
import { entryFor, entryForChosenPort, isFolder, isMadeFrom, portablePath } from './entries.js';
import { systemChoices } from './guards/system-choices.js';

const LONGEST_RESOURCE = 1024;
const { stringify } = JSON;

/** The remedy as data. docs/event-log.md describes the fields of this and of `DeniedUse`. */
export interface Remedy {
  holder: string;
  permission: Permission;
  entry: string | true;
  dependencies?: string[];
  passes?: true;
}

/** What `learn --from-log` needs in order to widen the remedy on another machine. */
export interface DeniedUse {
  kind: UseKind;
  by: Principal['kind'];
  through?: string[];
  folder?: true;
  protected?: true;
  direct?: true;
  temporary?: string;
  root?: string;
}

function subject({ kind, name }: Principal): string {
  if (kind !== 'unowned') return name;
  return name === 'unowned' ? 'Code with no owner' : `Code generated under ${name}`;
}

/** Undefined where no grant would help. */
function grantFor({ reason, principal, actor, use }: Refusal): Remedy | undefined {
  if ((reason !== 'no-grant' && reason !== 'protected') || use.resource.length > LONGEST_RESOURCE) return undefined;
  const { policy, places } = authority.principals;
  const entry = entryForChosenPort(use, systemChoices.ports) ?? entryFor(use, places);
  const holder = principal.kind === 'package' ? principal.name : principal.kind;
  const grant: Remedy = { holder, permission: use.permission, entry };
  if (actor === principal) return grant;
  const passes = policy?.packages?.get(holder)?.passes;
  const isLimited = passes?.has(actor.name) || passes?.has('*');
  return { ...grant, dependencies: [actor.name], ...(isLimited && { passes: true }) };
}

function describeUse(refusal: Refusal, entry: AnyFunction, places: Places): DeniedUse {
  const { reason, principal, needsOwnGrant } = refusal;
  const { kind, resource } = refusal.use;
  const through = helpersIn(refusal, entry);
  const temporary = [...systemChoices.temporaries].find((prefix) => isMadeFrom(prefix, resource));
  const isElsewhere = isAbsolute(resource) && !isInside(resource, places.root);
  return {
    kind,
    by: principal.kind,
    ...(through.length > 0 && { through }),
    ...(isFolder(resource) && { folder: true }),
    ...(reason === 'protected' && { protected: true }),
    ...(needsOwnGrant && { direct: true }),
    ...(temporary !== undefined && { temporary: portablePath(`${temporary}*`, places) }),
    ...(isElsewhere && { root: portablePath(places.root, { home: places.home, temp: places.temp }) }),
  };
}

const logged = new DistinctNeeds();

/** `first` exempts the event from the log's rate limit, or repeats of one denial would hide the others from `learn`. */
function remedyData(grant: Remedy, use: DeniedUse): object {
  const isFirst = logged.admit(`${grant.holder} ${grant.permission}`, String(grant.entry), stringify(use)) === 'new';
  return { grant, use, ...(isFirst && { first: true }) };
}

function remedy({ reason, principal, use }: Refusal, grant: Remedy | undefined, places: Places): string {
  const { permission } = use;
  const key = principal.kind === 'package' ? principal.name : principal.kind;
  const section = principal.kind === 'package' ? 'permissions.packages' : 'permissions';
  if (reason === 'denied') return `To allow it, remove the entry from ${section}.${key}.deny.${permission}`;
  const flag = permission === 'inspector' ? 'sys' : permission;
  if (reason === 'hidden-by-flag') return 'To allow it, change --ignore-env';
  if (reason === 'denied-by-flag') return `To allow it, change --deny-${flag}`;
  if (use.resource.length > LONGEST_RESOURCE) return 'The name is too long to suggest a grant for';
  if (!grant) {
    const list = permission === 'inspector' ? permission : entryFor(use, places);
    return `To allow it, add --allow-${flag}${list === true ? '' : `=${list.replaceAll(',', ',,')}`}`;
  }
  const { entry, dependencies, passes } = grant;
  const allowed = `"${permission}": ${stringify(entry === true ? entry : [entry])}`;
  const heir = dependencies ? `, "dependencies": ${stringify(dependencies)}` : '';
  const passed = passes ? `, "passes": { ${stringify(dependencies![0])}: { ${allowed} } }` : '';
  const unlimited = use.kind === 'anything' ? 'No list can name this, and a grant of true has no limit. ' : '';
  const lead = reason === 'protected' ? 'This path needs a grant that names it. ' : unlimited;
  return `${lead}To allow it, add to ${section}: ${stringify(key)}: { ${allowed}${heir}${passed} }`;
}

export function reportDenial(refusal: Refusal, call: Call, note = ''): PermissionError {
  const { principals } = authority;
  const grantors = [...principals.grantorsOf(refusal.principal).all].slice(0, 5).map(({ name }) => name);
  const { principal, actor } = refusal;
  const { permission } = refusal.use;
  const resource = refusal.use.resource.slice(0, LONGEST_RESOURCE);
  const facts = { package: principal.name, permission, resource };
  const helper = actor === principal ? '' : ` (through ${actor.name})`;
  const inherited = actor === principal && grantors.length > 0 ? ` (a dependency of ${grantors.join(', ')})` : '';
  const problem = `${subject(principal)}${helper}${inherited} has no ${permission} permission for ${resource}${note}`;
  const grant = grantFor(refusal);
  const fix = remedy(refusal, grant, principals.places);
  const data = grant && remedyData(grant, describeUse(refusal, call.entry, principals.places));
  return logDenial(actor === principal ? facts : { ...facts, via: actor.name }, problem, fix, call, data);
}

/** Logs a denial apart from its error, since libraries swallow errors. */
export function logDenial(
  facts: PermissionFacts & { via?: string },
  problem: string,
  fix: string,
  call: Call,
  data?: object,
): PermissionError {
  // The remedy stays out of the error, whose message a server may send to its client.
  const error = new PermissionError(facts, problem);
  captureStackTrace(error, call.entry);
  const owner = call.owner ?? currentOwner();
  blame(error, owner);
  const { name, code } = error;
  // Reading it runs the program's Error.prepareStackTrace, which may throw.
  const stack = attempt(() => error.stack);
  const { enforcing: enforced } = authority;
  publish(
    'denial',
    { message: `${problem}. ${fix}`, name, code, ...facts, enforced, remedy: fix, ...data, stack },
    owner,
  );
  return error;
}
