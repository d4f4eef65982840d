// The fingerprint by which GitHub code scanning follows an alert from one commit to the next. Its upload action computes
// the same value and warns about each one that differs, and its REST API computes none.

const [WINDOW, BASE, END_OF_FILE] = [100, 37n, '\uffff'];
const BASE_TO_WINDOW = BigInt.asUintN(64, BASE ** BigInt(WINDOW));

/** For each line, a 64-bit polynomial hash of the next 100 characters that are not blanks, and how often it has occurred. */
export function lineHashes(source: string): string[] {
  const text = source.replace(/\r\n?/g, '\n').replace(/[ \t]/g, '') + END_OF_FILE;
  const codeAt = (index: number): bigint => BigInt(text.charCodeAt(index) || 0);
  const [hashes, seen] = [[] as string[], new Map<bigint, number>()];
  let hash = 0n;
  for (let start = 1 - WINDOW; start < text.length; start++) {
    hash = BigInt.asUintN(64, hash * BASE + codeAt(start + WINDOW - 1) - codeAt(start - 1) * BASE_TO_WINDOW);
    if (start !== 0 && text[start - 1] !== '\n') continue;
    seen.set(hash, (seen.get(hash) ?? 0) + 1);
    hashes.push(`${hash.toString(16)}:${seen.get(hash)}`);
  }
  return hashes;
}
