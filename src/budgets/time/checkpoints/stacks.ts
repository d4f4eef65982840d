// Makes stack traces, and so source maps, report the columns that they would with no checkpoints.
import util from 'node:util';
import { interrupt } from '../../../host/interrupt.js';
import { wrapBuiltin } from '../../../host/wrap.js';
import { ownCode } from '../../../host/native.js';
import { StanchionError } from '../../../kernel/errors.js';
import { defineProperty } from '../../../kernel/primordials.js';
import { type Script, generatedScriptAt, insertedAbove, moduleNamed, originalColumn } from './positions.js';

/** The place that a frame's text gives for the call to `eval`. */
const EVAL_CALLER = /\(([^()]+):(\d+):(\d+)\)/;

/** V8's own methods cannot be replaced, but a call site can shadow them. */
function shadow(site: object, methods: Record<string, () => unknown>): void {
  for (const name in methods) defineProperty(site, name, { value: methods[name], configurable: true });
}

function correctEvalCaller(text: string): string {
  return text.replace(EVAL_CALLER, (whole, name: string, line: string, column: string) => {
    const script = moduleNamed(name);
    return script ? `(${name}:${line}:${originalColumn(script, Number(line), Number(column))})` : whole;
  });
}

function correctPlace(site: NodeJS.CallSite, script: Script): void {
  const line = site.getLineNumber() ?? 0;
  const column = site.getColumnNumber() ?? 0;
  const original = originalColumn(script, line, column);
  const position = site.getPosition();
  shadow(site, { getPosition: () => position - insertedAbove(script, line) - (column - original) });

  const enclosing = site.getEnclosingColumnNumber() ?? 0;
  const originalEnclosing = originalColumn(script, site.getEnclosingLineNumber() ?? 0, enclosing);
  if (originalEnclosing !== enclosing) shadow(site, { getEnclosingColumnNumber: () => originalEnclosing });
  if (original === column) return;
  const text = String(site).replace(/:\d+(\)?)$/, `:${original}$1`);
  shadow(site, { getColumnNumber: () => original, toString: () => text });
}

function correct(site: NodeJS.CallSite): void {
  const name = site.getFileName();
  if (name?.startsWith('node:')) return;
  const script = (name && moduleNamed(name)) || generatedScriptAt(site);
  if (script) correctPlace(site, script);
  if (!site.isEval()) return;
  const text = correctEvalCaller(String(site));
  const origin = correctEvalCaller(site.getEvalOrigin() ?? '');
  shadow(site, { toString: () => text, getEvalOrigin: () => origin });
}

/** Runs before Node or `Error.prepareStackTrace` sees a trace. Stanchion's frames stay only in its own errors. */
function editTrace(error: unknown, sites: NodeJS.CallSite[] | undefined): void {
  if (!sites || error instanceof StanchionError) return;
  let kept = 0;
  for (let index = 0; index < sites.length; index++) {
    const site = sites[index]!;
    if (site.getFileName()?.startsWith(ownCode)) continue;
    correct(site);
    sites[kept++] = site;
  }
  sites.length = kept;
}

interface PlainSite {
  scriptName: string;
  lineNumber: number;
  columnNumber?: number;
  column: number;
}

/** `util.getCallSites` reads the stack without formatting an error. */
function correctGetCallSites(): void {
  const OWN_FRAMES = 4;
  wrapBuiltin(util, 'getCallSites', (next) => (...args: unknown[]) => {
    const [count = 10, ...options] = typeof args[0] === 'object' ? [undefined, ...args] : args;
    if (typeof count !== 'number' || count < 1 || count > 200) return next(...args);
    const sites = (next(Math.min(count + OWN_FRAMES, 200), ...options) as PlainSite[])
      .filter(({ scriptName }) => !scriptName.startsWith(ownCode))
      .slice(0, count);
    for (const site of sites) {
      const script = moduleNamed(site.scriptName);
      if (!script) continue;
      site.column = originalColumn(script, site.lineNumber, site.column);
      if ('columnNumber' in site) site.columnNumber = site.column;
    }
    return sites;
  });
}

export function correctStacks(): void {
  interrupt().onStackTrace(editTrace);
  correctGetCallSites();
}
