import { Refusal } from '../syntax/refusal.js';

export interface GypString {
  text: string;
  at: number;
}
export type GypValue = GypString | GypValue[] | Map<string, GypValue>;

const PIECE = /\s+|#.*|("""[^]*?"""|'''[^]*?'''|"(?:[^"\\]|\\[^])*"|'(?:[^'\\]|\\[^])*'|[\w.-]+|[^])/g;
const MOST_NESTED = 100;

/** Reads a gyp file, which is a Python literal. Commas are optional here, so adjacent strings stay apart. */
export function parseGyp(source: string): GypValue {
  const pieces = [...source.replace(/^\xef\xbb\xbf/, '   ').matchAll(PIECE)].filter(
    (match) => match[1] !== undefined && match[1] !== ',',
  );
  let next = 0;

  function value(depth: number): GypValue {
    const piece = pieces[next++];
    if (!piece) throw new Refusal('it ends before its brackets close', source.length);
    if (depth > MOST_NESTED) throw new Refusal(`brackets nest more than ${MOST_NESTED} deep`, piece.index);
    const close = { '[': ']', '(': ')', '{': '}' }[piece[0]];
    if (typeof close !== 'string') return { text: piece[0].replace(/^(["'])([^]*)\1$/, '$2'), at: piece.index };
    const items: GypValue[] = [];
    const entries = new Map<string, GypValue>();
    while (pieces[next]?.[0] !== close) {
      const item = value(depth + 1);
      if (pieces[next]?.[0] === ':' && 'text' in item) {
        next++;
        entries.set(item.text, value(depth + 1));
      } else items.push(item);
    }
    next++;
    return close === '}' ? entries : items;
  }

  const top = value(0);
  if (top instanceof Map) return top;
  throw new Refusal('it does not start with "{"');
}

export interface GypSetting extends GypString {
  key: string;
  /** False under a condition that depends on a variable. */
  certain: boolean;
}

/** True or false where a condition depends on the system alone, for Linux. */
function onLinux(condition: string): boolean | undefined {
  const spaced = condition.replace(/\s+/g, ' ');
  // Splitting would take a group apart.
  if (spaced.split(/ or | and /).some((term) => term.includes('(') && !term.includes(')'))) return undefined;
  const alternatives = spaced.split(' or ').map((alternative) => {
    const terms = alternative.split(' and ').map((term) => {
      const match = /^\s*OS\s*(==|!=|in|not in)\s*(.*)$/.exec(term);
      return match ? match[2]!.includes('linux') === ['==', 'in'].includes(match[1]!) : undefined;
    });
    return terms.includes(false) ? false : terms.includes(undefined) ? undefined : true;
  });
  return alternatives.includes(true) ? true : alternatives.includes(undefined) ? undefined : false;
}

/** Every string that can apply to a release build on Linux, with the key it is listed under. */
export function releaseSettings(value: GypValue, key = '', certain = true): GypSetting[] {
  if (value instanceof Map) {
    return [...value].flatMap(([name, inner]) => (name === 'Debug' ? [] : releaseSettings(inner, name, certain)));
  }
  if (!Array.isArray(value)) return [{ ...value, key, certain }];
  // A list of conditions reads as `if, then, else if, then, else`.
  const branches: GypSetting[][] = [];
  let at = 0;
  for (; key.endsWith('conditions') && at + 1 < value.length; at += 2) {
    const condition = value[at]!;
    if (!('text' in condition)) break;
    const met = onLinux(condition.text);
    certain &&= met !== undefined;
    if (met !== false) branches.push(releaseSettings(value[at + 1]!, key, certain));
    if (met === true) return branches.flat();
  }
  return [...branches.flat(), ...value.slice(at).flatMap((item) => releaseSettings(item, key, certain))];
}
