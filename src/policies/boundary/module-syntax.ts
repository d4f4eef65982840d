// What can be told about a module without running it.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import vm from 'node:vm';
import { unguarded } from '../../host/wrap.js';

const sourceOf = (file: string): string => unguarded(fs.readFileSync)(file, 'utf8');

/** Node's own test, for a file that no package type settles: it is an ES module if it parses only as one. */
export function hasModuleSyntax(source: string): boolean {
  // This runs on every module of a library. V8 skips through text far faster for the first pattern than for the second.
  if (!/(?:im|ex)port[\s{*'".]/.test(source)) return false;
  if (!/(?:^|[;}])[ \t]*(?:import[\s{*'"]|export[\s{*])|\bimport\.meta\b/m.test(source)) return false;
  try {
    unguarded(vm.compileFunction)(source.replace(/^#!/, '//'));
    return false;
  } catch (error) {
    return /\b(?:import|export|await)\b/.test((error as Error).message);
  }
}

export function isEsModule(file: string, format: string | null | undefined): boolean {
  return format ? format.startsWith('module') : hasModuleSyntax(sourceOf(file));
}

interface Lexed {
  names: string[];
  /** The modules whose names it passes on. */
  reexports: string[];
}

function lexEsModule(source: string): Lexed {
  type Export = { type: string; name: string; from: string; typeOnly: boolean };
  const { parse } = require('es-module-lexer') as { parse(source: string): [unknown, Export[]] };
  const exports = parse(source)[1].filter(({ typeOnly }) => !typeOnly);
  return {
    names: exports.flatMap(({ type, name }) => (type === 'reexport-all' ? [] : name)),
    reexports: exports.flatMap(({ type, from }) => (type === 'reexport-all' ? from : [])),
  };
}

function lexCommonJs(source: string): Lexed {
  const { parse } = require('cjs-module-lexer') as {
    parse(source: string): { exports: string[]; reexports: string[] };
  };
  const { exports, reexports } = parse(source);
  return { names: exports, reexports };
}

/** The names that importing a file gives. For CommonJS, that leaves out `default`. */
export function exportNames(file: string, esModule: boolean, seen = new Set([file])): string[] {
  let lexed: Lexed;
  try {
    lexed = (esModule ? lexEsModule : lexCommonJs)(sourceOf(file));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'MODULE_NOT_FOUND') throw error;
    // Node reports the syntax error when it loads the file.
    return [];
  }
  const passedOn = lexed.reexports.flatMap((specifier) => {
    try {
      const next = createRequire(file).resolve(specifier);
      if (seen.has(next)) return [];
      return exportNames(next, esModule && isEsModule(next, undefined), seen.add(next));
    } catch {
      return [];
    }
  });
  return [
    ...lexed.names.filter((name) => esModule || name !== 'default'),
    ...passedOn.filter((name) => name !== 'default'),
  ];
}
