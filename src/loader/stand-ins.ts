// A stand-in is a generated ES module that an `import` is sent to, and whose exports Stanchion supplies.
import { pathToFileURL } from 'node:url';
import { defineProperty, stringifyJson } from '../kernel/primordials.js';
import { onModuleSource } from './pipeline.js';

const MARK = 'stanchion-stand-in';
/** A global that cannot be changed, named directly, since a package could replace `globalThis` or `Symbol.for`. */
const COLLECT = '$stanchionExports';

export interface StandIn {
  /** A real file whose URL it borrows, so that it resolves imports as that file does, and has its permissions. */
  anchor?: string;
  /** The module to import first, whose namespace `values` gets. */
  imports?: string;
  /** Passes on the names of `imports` that are not in `names`. */
  passesOn?: boolean;
  names: string[];
  /** Runs when the stand-in is evaluated, and gives the value of each name. */
  values(namespace: Record<string, unknown>): unknown[];
}

const sources = new Map<string, string>();
/** A stand-in collects its values with a ticket, which works once. */
const waiting = new Map<string, StandIn>();

onModuleSource((source, { scriptName }) => sources.get(scriptName) ?? source);
defineProperty(globalThis, COLLECT, {
  value(ticket: string, namespace: Record<string, unknown>): unknown[] {
    const standIn = waiting.get(ticket)!;
    waiting.delete(ticket);
    return standIn.values(namespace);
  },
});

export const isAnchoredStandIn = (url: string): boolean => sources.has(url);

export function standInUrl(standIn: StandIn): string {
  const { anchor, imports, passesOn, names } = standIn;
  const ticket = `${Math.random()}${Math.random()}`;
  const source = [
    imports === undefined ? 'const namespace={}' : `import*as namespace from${stringifyJson(imports)}`,
    passesOn ? `export*from${stringifyJson(imports)}` : '',
    `const v=${COLLECT}('${ticket}',namespace)${names.map((_, index) => `,_${index}=v[${index}]`).join('')}`,
    `export{${names.map((name, index) => `_${index} as${stringifyJson(name)}`).join()}}`,
  ].join(';');
  waiting.set(ticket, standIn);
  if (anchor === undefined) return `data:text/javascript,${encodeURIComponent(source)}`;
  const url = `${pathToFileURL(anchor).href}?${MARK}=${sources.size}`;
  sources.set(url, source);
  return url;
}
