export interface Row {
  cells: string[];
  count: number;
}

const KEPT = 2000;

/** Counts rows in bounded memory. When there are too many, the rarest go, and their counts stay in the total. */
export class Tally {
  total = 0;
  /** Whether rows were dropped, so that counts are lower bounds. */
  approximate = false;
  #counts = new Map<string, number>();

  add(cells: string[], count = 1): void {
    this.total += count;
    const key = JSON.stringify(cells);
    this.#counts.set(key, (this.#counts.get(key) ?? 0) + count);
    if (this.#counts.size < 2 * KEPT) return;
    this.#counts = new Map(this.#sorted().slice(0, KEPT));
    this.approximate = true;
  }

  top(limit: number): Row[] {
    return this.#sorted()
      .slice(0, limit)
      .map(([key, count]) => ({ cells: JSON.parse(key) as string[], count }));
  }

  #sorted(): [string, number][] {
    return [...this.#counts].sort((a, b) => b[1] - a[1]);
  }
}
