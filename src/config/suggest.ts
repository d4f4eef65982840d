/** Edits between two words, counting a swap of neighbours as one. */
function distance(a: string, b: string): number {
  let older: number[] = [];
  let previous = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let row = 1; row <= a.length; row++) {
    const current = [row];
    for (let column = 1; column <= b.length; column++) {
      const swapped = row > 1 && column > 1 && a[row - 1] === b[column - 2] && a[row - 2] === b[column - 1];
      current[column] = Math.min(
        previous[column]! + 1,
        current[column - 1]! + 1,
        previous[column - 1]! + Number(a[row - 1] !== b[column - 1]),
        swapped ? older[column - 2]! + 1 : Infinity,
      );
    }
    [older, previous] = [previous, current];
  }
  return previous[b.length]!;
}

/** A sentence that names the nearest of `known`, or all of them when none is near. */
export function suggest(word: string, known: readonly string[]): string {
  const typed = word.slice(0, 64).normalize('NFKC').trim().toLowerCase();
  const [nearest] = known
    .map((name) => ({ name, edits: distance(typed, name.toLowerCase()) }))
    .filter(({ name, edits }) => edits <= Math.max(1, name.length / 3))
    .sort((a, b) => a.edits - b.edits);
  return nearest ? `Did you mean "${nearest.name}"?` : `Choose from: ${known.join(', ')}.`;
}
