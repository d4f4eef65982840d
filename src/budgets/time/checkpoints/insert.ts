// Inserts checkpoints into one source text. The rewriter, in Rust, parses it and says where they go.
import { type Result as Sites, cachedResult } from '../../../host/cached-results.js';
import { loadNative } from '../../../host/native.js';
import { keepingLastMatch } from '../shared-state.js';
import type { Insertions } from './positions.js';
import { ALARM, insertionText } from './text.js';

interface Rewriter {
  checkpointSites(source: string, typescript: boolean, isModule: boolean): Sites;
  scriptHash(source: string): string;
}

export const rewriter = loadNative<Rewriter>('rewriter');

/**
 * Comments and spaces may follow a keyword. This runs on every module, so it only has to rule most of them out.
 * A file whose only sites would be in recursive functions is left to the forced overflow.
 */
const MAY_HAVE_SITES =
  /\b(?:(?:for|while)\s*[(/<-]|for\s+await|function\s*\*|(?:async|yield|catch|nextTick|queueMicrotask)\b)|\.(?:then|finally|forEach|map|flatMap|filter|reduce(?:Right)?|some|every|find(?:Index)?)\s*\(/;

/** A shorter module is parsed about as fast as it is looked up. */
const CACHED_FROM_LENGTH = 2048;

function findSites(source: string, typescript: boolean, isModule: boolean): Sites {
  if (!keepingLastMatch(() => MAY_HAVE_SITES.test(source)) || source.includes(ALARM)) return [];
  const sites = rewriter.checkpointSites(source, false, isModule);
  return sites ?? (typescript ? rewriter.checkpointSites(source, true, isModule) : null);
}

function findSitesOnce(source: string, typescript: boolean, isModule: boolean): Sites {
  const find = (): Sites => findSites(source, typescript, isModule);
  if (!isModule || typescript || source.length < CACHED_FROM_LENGTH) return find();
  return cachedResult(() => rewriter.scriptHash(source).slice(0, 32), find);
}

export interface Rewritten {
  source: string;
  insertions: Insertions;
}

/**
 * Adds the checkpoints at or after offset `from`. Lines stay where they are. `isModule` says that a variable at the top
 * level would not be global. Gives nothing for source that needs none or does not parse: V8 then reports its errors.
 */
export function insertCheckpoints(
  source: string,
  { typescript = false, isModule = false, from = 0 } = {},
): Rewritten | undefined {
  const sites = findSitesOnce(source, typescript, isModule);
  if (!sites) return undefined;

  const insertions: Insertions = [];
  let rewritten = '';
  let copied = 0;
  for (let row = 0; row < sites.length; row += 5) {
    const offset = sites[row + 1] as number;
    if (offset < from) continue;
    const text = insertionText(sites[row] as number, sites[row + 4]!);
    rewritten += source.slice(copied, offset) + text;
    copied = offset;
    insertions.push(sites[row + 2] as number, sites[row + 3] as number, text.length);
  }
  return insertions.length === 0 ? undefined : { source: rewritten + source.slice(copied), insertions };
}
