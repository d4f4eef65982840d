// Gathers the denials, each with the remedy that its event gives.
import { type Fields, isFields, itemsOf, textOf } from './fields.js';
import { Tally } from './tally.js';

/** More than any real grant takes. A grant that was cut short would be a wrong one, so a longer one is left out. */
const MAX_GRANT = 2000;
/** Logs of release 0.1 have no `grant`, and only the sentence tells a missing grant from a `deny` entry or a flag. */
const ASKS_FOR_GRANT = /To allow it, add to permissions/;

export interface Denial {
  package: string;
  permission: string;
  resource: string;
  remedy: string;
  grant: Fields | undefined;
}

function grantText(grant: unknown): string {
  if (!isFields(grant)) return '';
  const { holder, permission, entry, dependencies, passes } = grant;
  if (typeof holder !== 'string' || typeof permission !== 'string') return '';
  if (entry !== true && typeof entry !== 'string') return '';
  const heirs = itemsOf(dependencies).filter((name) => typeof name === 'string');
  const extras = { ...(heirs.length > 0 && { dependencies: heirs }), ...(passes === true && { passes }) };
  const text = JSON.stringify({ holder, permission, entry, ...extras });
  return text.length > MAX_GRANT ? '' : text;
}

export class Denials {
  /** `readDenial` gives the meaning of its cells. */
  readonly rows = new Tally();
  /** How many a grant would allow, and how many it would not. One that the log only counted is in neither. */
  grantable = 0;
  deliberate = 0;

  add(event: Fields, count: number, fallback: string): void {
    const facts = [event.package, event.permission, event.resource].map((fact) => textOf(fact) || fallback);
    const [remedy, grant] = [textOf(event.remedy), grantText(event.grant)];
    this.rows.add([...facts, remedy, grant], count);
    if (grant !== '' || ASKS_FOR_GRANT.test(remedy)) this.grantable += count;
    else if (fallback === '') this.deliberate += count;
  }
}

export function readDenial([name = '', permission = '', resource = '', remedy = '', grant]: string[]): Denial {
  return { package: name, permission, resource, remedy, grant: grant ? (JSON.parse(grant) as Fields) : undefined };
}
