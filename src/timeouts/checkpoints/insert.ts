import { loadNative } from '../../host/native.js';
import type { Insertions } from './positions.js';
import { ALARM, CHECKPOINTS } from './text.js';

interface Rewriter {
  checkpointSites(source: string, typescript: boolean): number[] | null;
  scriptHash(source: string): string;
}

export const rewriter = loadNative<Rewriter>('rewriter');

/** Comments and spaces may follow a keyword. This runs on every module, so it only has to rule most of them out. */
const MAY_HAVE_SITES = /\b(?:(?:for|while)\s*[(/<-]|for\s+await|async\b|yield\b|function\s*\*)/;

export interface Rewritten {
  source: string;
  insertions: Insertions;
}

/**
 * Adds a checkpoint to each loop, async function and generator at or after offset `from`. Lines stay where they are.
 * Gives nothing for source that needs none or does not parse: V8 then reports its errors as usual.
 */
export function insertCheckpoints(source: string, { typescript = false, from = 0 } = {}): Rewritten | undefined {
  if (!MAY_HAVE_SITES.test(source) || source.includes(ALARM)) return undefined;
  const sites = rewriter.checkpointSites(source, false) ?? (typescript ? rewriter.checkpointSites(source, true) : null);
  if (!sites) return undefined;

  const insertions: Insertions = [];
  let rewritten = '';
  let copied = 0;
  for (let row = 0; row < sites.length; row += 4) {
    const text = CHECKPOINTS[sites[row]!]!;
    const offset = sites[row + 1]!;
    if (offset < from) continue;
    rewritten += source.slice(copied, offset) + text;
    copied = offset;
    insertions.push(sites[row + 2]!, sites[row + 3]!, text.length);
  }
  return insertions.length === 0 ? undefined : { source: rewritten + source.slice(copied), insertions };
}
