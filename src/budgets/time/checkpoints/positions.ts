// Maps places in rewritten scripts back to the source that the program knows.

/** Three numbers for each checkpoint, in source order: its line and original column (both from 0), and its length. */
export type Insertions = number[];

export interface Script {
  insertions: Insertions;
  /** What `vm` adds to every line, and to the columns of the first. */
  lineOffset: number;
  columnOffset: number;
}

/** A program can generate code without end. Beyond this, the oldest scripts report shifted columns. */
const MAX_GENERATED_SCRIPTS = 5000;

const modules = new Map<string, Script>();
const generatedByHash = new Map<string, Script>();

export function rememberModule(name: string, insertions: Insertions | undefined): void {
  if (insertions) modules.set(name, { insertions, lineOffset: 0, columnOffset: 0 });
  else modules.delete(name);
}

export function rememberGenerated(hash: string, script: Script): void {
  generatedByHash.delete(hash);
  generatedByHash.set(hash, script);
  if (generatedByHash.size > MAX_GENERATED_SCRIPTS) generatedByHash.delete(generatedByHash.keys().next().value!);
}

export const moduleNamed = (name: string): Script | undefined => modules.get(name);

/** Generated code has no name of its own, and V8 hashes a script only once. */
export function generatedScriptAt(site: NodeJS.CallSite): Script | undefined {
  return generatedByHash.size === 0 ? undefined : generatedByHash.get(site.getScriptHash());
}

/** The index of the first checkpoint on or after `line`. */
function firstOn(insertions: Insertions, line: number): number {
  let [low, high] = [0, insertions.length / 3];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (insertions[middle * 3]! < line) low = middle + 1;
    else high = middle;
  }
  return low * 3;
}

/** Takes and gives numbers from 1, as stack traces do. A place inside a checkpoint maps to where it was inserted. */
export function originalColumn({ insertions, lineOffset, columnOffset }: Script, line: number, column: number): number {
  const row = line - 1 - lineOffset;
  const origin = row === 0 ? columnOffset + 1 : 1;
  let original = column - origin;
  for (let at = firstOn(insertions, row); insertions[at] === row && insertions[at + 1]! < original; at += 3) {
    original = Math.max(insertions[at + 1]!, original - insertions[at + 2]!);
  }
  return original + origin;
}

/** The length of all the checkpoints on earlier lines. */
export function insertedAbove({ insertions, lineOffset }: Script, line: number): number {
  let total = 0;
  for (let at = firstOn(insertions, line - 1 - lineOffset) - 1; at > 0; at -= 3) total += insertions[at]!;
  return total;
}
