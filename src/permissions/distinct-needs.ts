// Picks out the denials that could each lead to a new grant. A client can cause any number of denials, all different,
// so this keeps within fixed bounds, and a flood in one folder leaves room for what the program needs elsewhere.

const MOST_IN_ALL = 10_000;
/** For one holder and permission. Real programs stay far below it. */
const MOST_PLACES = 1000;
const MOST_IN_A_FOLDER = 200;
const MOST_DEPTH = 32;
/** Names that differ only in their numbers widen to the same entry, unless they are few and fixed. */
const MOST_ALIKE = 20;

export class DistinctNeeds {
  readonly #seen = new Set<string>();
  readonly #names = new Map<string, Set<string>>();

  /**
   * `holder` names the holder and the permission, and `manner` whatever else tells two uses of one entry apart.
   * The answer is `crowded` for one that is new, and that there is no room for.
   */
  admit(holder: string, entry: string, manner: string): 'new' | 'known' | 'crowded' {
    const key = `${holder}\0${entry}\0${manner}`;
    if (this.#seen.has(key)) return 'known';
    const names = entry.startsWith('package:') ? [entry] : entry.split('/', MOST_DEPTH);
    const folders = names.slice(1).map((_, index) => names.slice(0, index + 1).join('/'));
    const claims: [group: string, name: string, most: number][] = [
      ['places', folders.at(-1) ?? entry, MOST_PLACES],
      ...folders.map((folder, index): [string, string, number] => [
        `in ${folder}`,
        names[index + 1]!,
        MOST_IN_A_FOLDER,
      ]),
    ];
    const likeness = entry.replace(/[\da-f]*\d[\da-f]*/gi, '0');
    if (folders.length > 0) claims.push([`like ${likeness}`, entry, MOST_ALIKE]);
    const isCrowded = claims.some(([group, name, most]) => this.#isFull(`${holder}\0${group}`, name, most));
    if (isCrowded || this.#seen.size === MOST_IN_ALL || this.#names.size > 4 * MOST_IN_ALL) return 'crowded';
    for (const [group, name] of claims) {
      const id = `${holder}\0${group}`;
      this.#names.set(id, (this.#names.get(id) ?? new Set<string>()).add(name));
    }
    this.#seen.add(key);
    return 'new';
  }

  #isFull(group: string, name: string, most: number): boolean {
    const names = this.#names.get(group);
    return names !== undefined && names.size >= most && !names.has(name);
  }
}
