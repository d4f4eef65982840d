// Adds to the text of stanchion.json. It removes nothing, so the user's comments and layout stay.
import { type Node, createScanner, findNodeAtLocation, parseTree } from 'jsonc-parser';
import { PERMISSIONS, type Permission } from '../../io/use.js';

export interface Addition {
  /** The keys under `permissions` that lead to the holder's entry, or to what it passes to one heir. */
  holder: string[];
  /** Undefined only makes sure that the holder's entry exists. */
  key: Permission | 'dependencies' | undefined;
  /** Undefined only makes sure that the list exists. */
  entry: string | true | undefined;
}

type Value = true | 'locked' | string[] | Map<string, Value>;

const WIDTH = 100;
const KEY_ORDER = [
  'permissions',
  'builtins',
  'app',
  'unowned',
  'packages',
  ...PERMISSIONS,
  'deny',
  'dependencies',
  'passes',
];
const { stringify } = JSON;

const byText = (a: string, b: string): number => (a < b ? -1 : Number(a > b));

function comparerAt(location: string[]): (a: string, b: string) => number {
  const isPackageList = location.length === 2 ? location[1] === 'packages' : location.length === 4;
  return isPackageList ? byText : (a, b) => KEY_ORDER.indexOf(a) - KEY_ORDER.indexOf(b);
}

function render(value: Value, location: string[], indent: string, unit: string): string {
  if (value === true || value === 'locked') return stringify(value);
  const inner = indent + unit;
  const room = WIDTH - indent.length - stringify(location.at(-1)).length;
  if (Array.isArray(value)) {
    const items = value.toSorted(byText).map((item) => stringify(item));
    if (items.join(', ').length + 5 <= room) return `[${items.join(', ')}]`;
    const lines: string[] = [];
    for (const item of items) {
      const fits = lines.length > 0 && inner.length + lines.at(-1)!.length + item.length + 3 <= WIDTH;
      lines.push(fits ? `${lines.pop()}, ${item}` : item);
    }
    return `[\n${lines.map((line) => inner + line).join(',\n')}\n${indent}]`;
  }
  if (value.size === 0) return '{}';
  const keys = [...value.keys()].sort(comparerAt(location));
  const members = keys.map((key) => `${stringify(key)}: ${render(value.get(key)!, [...location, key], inner, unit)}`);
  const oneLine = `{ ${members.join(', ')} }`;
  if (location.length > 2 && oneLine.length + 3 <= room && !oneLine.includes('\n')) return oneLine;
  return `{\n${members.map((member) => inner + member).join(',\n')}\n${indent}}`;
}

const indentAt = (text: string, offset: number): string =>
  /^[ \t]*/.exec(text.slice(text.lastIndexOf('\n', offset) + 1))![0];
const splice = (text: string, at: number, insertion: string): string => text.slice(0, at) + insertion + text.slice(at);

/** Inserts a member or item at `index`. A comment at the end of a line stays with the member on that line. */
function insert(text: string, parent: Node, index: number, unit: string, write: (indent: string) => string): string {
  const siblings = parent.children!;
  const previous = siblings[index - 1];
  const end = previous ? previous.offset + previous.length : parent.offset + 1;
  const scanner = createScanner(text, true);
  scanner.setPosition(end);
  scanner.scan();
  const hasComma = previous !== undefined && text[scanner.getTokenOffset()] === ',';
  const at = hasComma ? scanner.getPosition() : end;
  const tail = hasComma || (!previous && siblings.length > 0) ? ',' : '';
  const close = (edited: string): string => (previous && !hasComma ? splice(edited, end, ',') : edited);

  const outer = indentAt(text, parent.offset);
  const restOfLine = /^[ \t]*(\/\*((?!\*\/)[^\n])*\*\/[ \t]*)*(\/\/[^\n]*)?(?=\n)/.exec(text.slice(at));
  if (restOfLine) {
    const isOnOwnLine = (node: Node): boolean => text.slice(parent.offset, node.offset).includes('\n');
    const neighbour = siblings.find(isOnOwnLine);
    const indent = neighbour ? indentAt(text, neighbour.offset) : outer + unit;
    return close(splice(text, at + restOfLine[0].length, `\n${indent}${write(indent)}${tail}`));
  }
  if (parent.type === 'object' && siblings.length === 0) {
    return splice(text, at, `\n${outer}${unit}${write(outer + unit)}\n${outer}`);
  }
  const isFirstItem = !previous && parent.type === 'array';
  const item = write(indentAt(text, at));
  return close(splice(text, at, isFirstItem ? `${item}${tail}${tail && ' '}` : ` ${item}${tail}`));
}

function merge(text: string, location: string[], value: Value, unit: string): string {
  const find = (source: string, at: string[]): Node | undefined =>
    findNodeAtLocation(parseTree(source, [], { allowTrailingComma: true })!, at);
  const node = find(text, location);
  if (!node) {
    const [parentLocation, key] = [location.slice(0, -1), location.at(-1)!];
    const parent = find(text, parentLocation)!;
    const compare = comparerAt(parentLocation);
    const index = parent.children!.findLastIndex((member) => compare(member.children![0]!.value, key) < 0) + 1;
    return insert(text, parent, index, unit, (indent) => `${stringify(key)}: ${render(value, location, indent, unit)}`);
  }
  if (value instanceof Map)
    return [...value].reduce((edited, [key, inner]) => merge(edited, [...location, key], inner, unit), text);
  // Under `passes`, `true` follows the holder's grant. A list takes its place when that grant outgrows the heir's needs.
  if (value === 'locked' || (node.value === true && (value === true || location[3] !== 'passes'))) return text;
  if (value === true || node.type !== 'array') {
    // What stood here is kept as a comment if it holds any.
    const old = text.slice(node.offset, node.offset + node.length);
    const comments =
      old.match(/"(?:[^"\\]|\\.)*"|\/\/[^\n]*|\/\*[^]*?\*\//g)?.filter((token) => token[0] === '/') ?? [];
    const indent = indentAt(text, node.offset);
    const kept = comments.map((comment) => `${comment}\n${indent}${unit}`).join('');
    return (
      text.slice(0, node.offset) + kept + render(value, location, indent, unit) + text.slice(node.offset + node.length)
    );
  }
  return value.reduce((edited, item) => {
    const list = find(edited, location)!;
    if (list.children!.some((child) => child.value === item)) return edited;
    const index = list.children!.findLastIndex((child) => child.value < item) + 1;
    return insert(edited, list, index, unit, () => stringify(item));
  }, text);
}

/** `holders` get an entry even if they have no additions. */
export function addToPolicy(
  source: string,
  additions: Addition[],
  holders: string[][] = [],
  locksBuiltins = false,
): string {
  const permissions = new Map<string, Value>(locksBuiltins ? [['builtins', 'locked']] : []);
  const entryOf = (holder: string[]): Map<string, Value> =>
    holder.reduce(
      (parent, key) => (parent.get(key) ?? parent.set(key, new Map()).get(key)) as Map<string, Value>,
      permissions,
    );
  for (const holder of [['packages'], ...holders]) entryOf(holder);
  for (const { holder, key, entry } of additions) {
    const grants = entryOf(holder);
    if (key === undefined) continue;
    const earlier = grants.get(key) as true | string[] | undefined;
    grants.set(
      key,
      entry === true || earlier === true
        ? true
        : [...new Set([...(earlier ?? []), ...(entry === undefined ? [] : [entry])])],
    );
  }
  const text = source.replace(/\r\n?/g, '\n');
  const edited = merge(text, ['permissions'], permissions, /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ');
  if (edited === text) return source;
  return source.includes('\r\n') ? edited.replaceAll('\n', '\r\n') : edited;
}
