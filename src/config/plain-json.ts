// Most files are plain JSON with no mistake. V8 reads those in far less time than the tolerant parser takes to load.
import type { Node } from 'jsonc-parser';
import { parseJson } from '../kernel/primordials.js';

/** The tree that jsonc-parser would give, without positions. Throws wherever the two might differ. */
export function plainJsonTree(source: string, maxDepth: number): Node {
  let keys = 0;
  function toNode(value: unknown, depth: number): Node {
    if (typeof value !== 'object' || value === null)
      return { type: value === null ? 'null' : typeof value, value } as Node;
    if (depth === maxDepth) throw new RangeError('too deep');
    if (Array.isArray(value)) return { type: 'array', children: value.map((item) => toNode(item, depth + 1)) } as Node;
    const children = Object.entries(value).map(([key, member]) => {
      if (/^\d+$/.test(key)) throw new RangeError('V8 reorders such keys');
      keys++;
      return { type: 'property', children: [toNode(key, depth), toNode(member, depth + 1)] };
    });
    return { type: 'object', children } as Node;
  }
  const tree = toNode(parseJson(source), 0);
  if (keys !== (source.match(/"\s*:/g)?.length ?? 0)) throw new RangeError('a key may appear twice');
  return tree;
}
