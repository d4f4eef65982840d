import { createHash } from 'node:crypto';
import { type Fields, isFields, itemsOf, textOf } from './fields.js';

const MAX_USED = 200_000;

export interface Grant {
  package: string;
  permission: string;
  /** `true` is everything. */
  entry: string | true;
  used: boolean;
}

/** A longer list is folded, so that it does not bury the rest of the report. */
export const LONG_LIST = 20;

/** Keeps the order in which each group first appears. */
export function groupGrants(grants: Grant[], groupOf: (grant: Grant) => string): Grant[][] {
  const groups = new Map<string, Grant[]>();
  for (const grant of grants) if (!groups.get(groupOf(grant))?.push(grant)) groups.set(groupOf(grant), [grant]);
  return [...groups.values()];
}

/** A digest, so that long entries cannot fill the memory. */
const keyOf = (...parts: unknown[]): string => createHash('sha256').update(JSON.stringify(parts)).digest('base64');

/** The grants of the latest start-up in the log, and which of them any process in the log used. */
export class GrantMap {
  #grants: Fields | undefined;
  #time = -Infinity;
  readonly #used = new Set<string>();

  declare(event: Fields, time: number): void {
    if (!isFields(event.grants) || time < this.#time) return;
    this.#grants = event.grants;
    this.#time = time;
  }

  use({ package: name, permission, grant }: Fields): void {
    if (typeof name !== 'string' || typeof permission !== 'string' || this.#used.size >= MAX_USED) return;
    if (grant === true || typeof grant === 'string') this.#used.add(keyOf(name, permission, grant));
  }

  /** Undefined when permissions were off. */
  list(): Grant[] | undefined {
    if (!this.#grants) return undefined;
    const grants: Grant[] = [];
    for (const name of Object.keys(this.#grants).sort()) {
      const held = this.#grants[name];
      for (const [permission, entries] of isFields(held) ? Object.entries(held) : []) {
        for (const entry of entries === true ? [true] : itemsOf(entries).filter((item) => typeof item === 'string')) {
          const used = this.#used.has(keyOf(name, permission, entry));
          grants.push({
            package: textOf(name),
            permission: textOf(permission),
            entry: entry === true || textOf(entry),
            used,
          });
        }
      }
    }
    return grants;
  }
}
