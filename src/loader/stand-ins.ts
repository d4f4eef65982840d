// A facade is a generated ES module. It borrows the URL of a real file, so that it resolves its imports as that
// file does, and has that file's permissions and no more.
import { pathToFileURL } from 'node:url';
import { onModuleSource } from './sources.js';
import { defineProperty, stringifyJson } from '../kernel/primordials.js';

const MARK = 'stanchion-facade';
const COLLECT = 'stanchion.collectExports';

export interface Facade {
  /** The real file. */
  anchor: string;
  /** The module to import first, whose namespace `values` gets. */
  imports?: string;
  /** Passes on the names of `imports` that are not in `names`. */
  passesOn?: boolean;
  names: string[];
  /** Runs when the facade is evaluated, and gives the value of each name. */
  values(namespace: Record<string, unknown>): unknown[];
}

const sources = new Map<string, string>();
const waiting = new Map<string, Facade>();

export const isFacade = (url: string): boolean => url.includes(`?${MARK}=`);

export function hookFacades(): void {
  onModuleSource((source, { scriptName }) => sources.get(scriptName) ?? source);
  defineProperty(globalThis, Symbol.for(COLLECT), {
    configurable: true,
    value(ticket: string, namespace: Record<string, unknown>): unknown[] {
      const facade = waiting.get(ticket)!;
      waiting.delete(ticket);
      return facade.values(namespace);
    },
  });
}

export function facadeUrl(facade: Facade): string {
  const { anchor, imports, passesOn, names } = facade;
  const ticket = Math.random().toString(36).slice(2);
  const url = `${pathToFileURL(anchor).href}?${MARK}=${sources.size}`;
  const locals = names.map((_, index) => `_${index}`);
  const lines = [
    imports === undefined ? 'const namespace = {};' : `import * as namespace from ${stringifyJson(imports)};`,
    passesOn ? `export * from ${stringifyJson(imports)};` : '',
    `const [${locals}] = globalThis[Symbol.for('${COLLECT}')]('${ticket}', namespace);`,
    `export { ${names.map((name, index) => `${locals[index]} as ${stringifyJson(name)}`)} };`,
  ];
  waiting.set(ticket, facade);
  sources.set(url, lines.join('\n'));
  return url;
}
