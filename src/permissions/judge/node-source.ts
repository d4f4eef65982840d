// Looks up the line of Node's own source at which a frame stands. exemptions.ts uses it to tell a call that Node makes
// for itself from a callback that Node merely runs. Only the modules that are asked about are kept in memory.
import { nodeBinding } from '../../host/bindings.js';
import { attempt } from '../../host/paths.js';

const sources = new Map<string, unknown>();
/** Held weakly, since V8 would count its 10 MB toward each garbage collection. */
let lastTable: WeakRef<Record<string, unknown>> | undefined;

/** Each call gives a new table, so the program cannot edit this one. Node's `--permission` refuses the call. */
function readSources(): Record<string, unknown> {
  const table = attempt(() => nodeBinding<Record<string, unknown>>('natives')) ?? {};
  lastTable = new WeakRef(table);
  return table;
}

function sourceOf(script: string): unknown {
  if (!sources.has(script)) sources.set(script, (lastTable?.deref() ?? readSources())[script.slice('node:'.length)]);
  return sources.get(script);
}

const assignedNames = new Map<string, string | undefined>();

/** From Node 22 on, a function written as `Module.prototype.load = function` has no name in a stack. This finds it. */
export function assignedNameAt(script: string, position: number): string | undefined {
  const key = `${script} ${position}`;
  if (assignedNames.has(key)) return assignedNames.get(key);
  const source = sourceOf(script);
  // Only the end of a top-level function has a brace at the start of a line.
  const statement = typeof source === 'string' ? source.slice(source.lastIndexOf('\n}', position) + 1, position) : '';
  const name = /^(\S+) = function\b/m.exec(statement)?.[1];
  assignedNames.set(key, name);
  return name;
}

export interface SourceLine {
  whole: string;
  /** From the position on. For a call, that is the name of the function. */
  rest: string;
}

/** The line at an offset of a script such as `node:fs`. Undefined where Node does not show its source. */
export function lineOfNode(script: string, position: number): SourceLine | undefined {
  const source = sourceOf(script);
  if (typeof source !== 'string') return undefined;
  const end = source.indexOf('\n', position);
  return { whole: source.slice(source.lastIndexOf('\n', position) + 1, end), rest: source.slice(position, end) };
}
