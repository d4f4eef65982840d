import { PermissionError, type PermissionFacts } from '../kernel/errors.js';
import { publish } from '../kernel/events.js';
import { captureStackTrace } from '../kernel/primordials.js';
import { blame } from '../requests/containment.js';
import { currentOwner } from '../requests/owner.js';
import { type Call, authority } from './authority.js';
import type { Refusal } from './judge/judge.js';
import type { Places } from '../io/path-matcher.js';
import type { Principal } from './judge/principals.js';
import { entryFor } from './entries.js';
import { core } from './sealed-realm.js';

const LONGEST_RESOURCE = 1024;
const { stringify } = JSON;

function subject({ kind, name }: Principal): string {
  if (kind !== 'unowned') return name;
  return name === 'unowned' ? 'Code with no owner' : `Code generated under ${name}`;
}

function remedy({ reason, principal, actor, use }: Refusal, places: Places): string {
  const { permission } = use;
  const key = principal.kind === 'package' ? principal.name : principal.kind;
  const section = principal.kind === 'package' ? 'permissions.packages' : 'permissions';
  if (reason === 'denied') return `To allow it, remove the entry from ${section}.${key}.deny.${permission}`;
  const flag = permission === 'inspector' ? 'sys' : permission;
  if (reason === 'denied-by-flag') return `To allow it, change --deny-${flag}`;
  const entry = entryFor(use, places);
  if (reason === 'no-flag') {
    const list = permission === 'inspector' ? permission : entry;
    return `To allow it, add --allow-${flag}${list === true ? '' : `=${list.replaceAll(',', ',,')}`}`;
  }
  const heir = actor === principal ? '' : `, "dependencies": [${stringify(actor.name)}]`;
  const line = `${stringify(key)}: { "${permission}": ${entry === true ? entry : `[${stringify(entry)}]`}${heir} }`;
  const lead = reason === 'protected' ? 'This path needs a grant that names it. ' : '';
  return `${lead}To allow it, add to ${section}: ${line}`;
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
  const fix = remedy({ ...refusal, use: { ...refusal.use, resource } }, principals.places);
  return logDenial(actor === principal ? facts : { ...facts, via: actor.name }, problem, fix, call);
}

/** Logs a denial apart from its error, since libraries swallow errors. */
export function logDenial(
  facts: PermissionFacts & { via?: string },
  problem: string,
  fix: string,
  call: Call,
): PermissionError {
  // The remedy stays out of the error, whose message a server may send to its client.
  const error = new PermissionError(facts, problem);
  captureStackTrace(error, call.entry);
  const owner = call.owner ?? currentOwner();
  blame(error, owner);
  const { name, code } = error;
  // Reading it runs the program's Error.prepareStackTrace, which may throw.
  const stack = core.files.attempt(() => error.stack);
  const { enforcing: enforced } = authority;
  publish('denial', { message: `${problem}. ${fix}`, name, code, ...facts, enforced, remedy: fix, stack }, owner);
  return error;
}
