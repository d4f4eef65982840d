import type { OutgoingHttpHeaders } from 'node:http';

/**
 * Swaps the headers among the arguments of `writeHead` for a copy that a rule may change. Lists become an object:
 * once `setHeader` has been used, Node drops their repeats or refuses them.
 */
export function takeHeaders(args: unknown[]): OutgoingHttpHeaders | undefined {
  const index = typeof args[1] === 'string' || args[2] != null ? 2 : 1;
  const given = args[index];
  if (typeof given !== 'object' || given === null) return undefined;
  if (!Array.isArray(given)) return (args[index] = { ...given });
  const flat = (Array.isArray(given[0]) ? given.flatMap((pair: unknown[]) => pair.slice(0, 2)) : given) as string[];
  const headers = Object.create(null) as Record<string, string | string[]>;
  const spellings = new Map<string, string>();
  for (let at = 0; at < flat.length; at += 2) {
    const lower = String(flat[at]).toLowerCase();
    const name = spellings.get(lower) ?? flat[at]!;
    spellings.set(lower, name);
    headers[name] = name in headers ? [headers[name]!, flat[at + 1]!].flat() : flat[at + 1]!;
  }
  return (args[index] = headers);
}
