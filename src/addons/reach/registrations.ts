// Finds the names under which an addon hands its bindings to JavaScript. Each API has many ways to register a function,
// and all of them put its name in a string beside it, so this reads the text around each mention of a binding.
import type { Located } from '../flow/run.js';
import type { Program, Unit } from '../project/program.js';
import type { Routine } from '../syntax/tree.js';

export interface NativeClass {
  name: string;
  /** Whether it is a property of the exports. If not, it is the exports itself, or JavaScript cannot name it. */
  isProperty: boolean;
  construct?: Routine;
  methods: Map<string, Routine>;
  statics: Map<string, Routine>;
}

/** How far from a binding's mention its name is looked for. */
const REACH = 400;
const STRING = /"([\w$]+)"/g;
const CLASS_NAME = /(?:\b(\w+)->SetClassName|DefineClass|napi_define_class) ?\((?:[^;"{]{0,80}"([\w$]+)")?/g;
const EXPORTED_AS = /\b(?:exports|target)\b[^;"{]{0,80}"([\w$]+)"/g;
const SETS_EXPORT = /\b(exports|target) ?(, ?\w+ ?,|(\.|->)Set\(\w+ ?,)/;

/** The rest of this statement if it has a string, or else the first later one that uses the function that it makes. */
function namingStatement(before: string, after: string): string | undefined {
  const [own = '', ...later] = after.split(';');
  if (own.includes('"')) return own;
  const made = /& ?(\w+) ?\)/.exec(own)?.[1] ?? /(\w+) ?(=|\.Reset\()/.exec(before)?.[1];
  return later.find((statement) => statement.includes('"') && statement.split(/\W+/).includes(made!));
}

export class Registrations {
  /** The functions of the addon's own exports. */
  readonly functions = new Map<string, Routine>();
  /** The binding that is the exports, in an addon whose initializer returns a function. */
  root: Routine | undefined;
  readonly classes = new Map<string, NativeClass>();
  /** Every name, including those on objects that the checker cannot place. */
  readonly byName = new Map<string, Set<Routine>>();
  private readonly mentioned = new Set<string>();
  private readonly bindings = new Map<string, Located[]>();

  constructor(program: Program, bindings: Located[]) {
    for (const each of bindings) {
      if (!this.bindings.get(each.routine.name)?.push(each)) this.bindings.set(each.routine.name, [each]);
    }
    for (const unit of program.units.values()) this.read(unit);
  }

  /** Whether JavaScript has no way to the function: other bindings are registered, and nothing mentions this one. */
  isUnused({ name, owner, returns }: Routine): boolean {
    const isCalledByLibrary = name === owner || returns === '' || name.startsWith('lambda in ');
    return this.byName.size > 0 && this.bindings.has(name) && !this.mentioned.has(name) && !isCalledByLibrary;
  }

  private read(unit: Unit): void {
    const { text } = unit.expanded;
    // A registration under an #if that the checker does not take still counts as a use.
    for (const [, word] of unit.source.text.matchAll(/"[\w$]+"[^;"]{0,80}?\b(\w+)\)+;/g)) this.mentioned.add(word!);
    for (const { 0: word, index } of text.matchAll(/[A-Za-z_]\w*/g)) {
      const candidates = this.bindings.get(word);
      if (!candidates || text[index - 1] === '"') continue;
      const following = text.slice(index + word.length, index + word.length + 120).trimStart();
      if (/^\([^()]*(CallbackInfo|napi_callback_info|_ARGS_TYPE|Arguments)/.test(following)) continue;
      this.mentioned.add(word);
      if (!/^[,)>}]/.test(following)) continue;
      const within = unit.routines.findLast(({ start, end }) => start <= index && index < end);
      const owner = /(\w+) ?:: ?$/.exec(text.slice(Math.max(0, index - 80), index))?.[1] ?? within?.owner ?? '';
      const fitting = candidates.filter(({ routine }) => routine.owner === owner);
      const pool = fitting.length > 0 ? fitting : candidates;
      const { routine } = pool.find((each) => each.unit === unit) ?? pool[0]!;
      if (routine.name !== routine.owner) this.register(unit, within, index, routine);
    }
  }

  private register(unit: Unit, within: Routine | undefined, at: number, binding: Routine): void {
    const { text } = unit.expanded;
    const before = text.slice(Math.max(0, at - REACH), at).replace(/^[^]*[;{}]/, '');
    const after = text.slice(at, at + REACH);
    const isTemplateArgument = /^\w+ ?> ?\( ?"/.test(after);
    const earlier = isTemplateArgument ? undefined : [...before.matchAll(STRING)].at(-1)?.[1];
    const nativeClass = within && this.classAround(unit, within, at, before);
    const verb = [
      ...before.matchAll(/Prototype|Instance[MA]|Static[MA]|Accessor|napi_define_class|FunctionTemplate/g),
    ].map(([word]) => word);
    const last = verb.findLast((word) => word !== 'FunctionTemplate');
    if (last === 'napi_define_class' || (!earlier && !last && verb.length > 0 && nativeClass)) {
      if (nativeClass) nativeClass.construct = binding;
      return;
    }
    const made = /^[^;]*& ?(\w+) ?\)/.exec(after)?.[1];
    const isReturned = made ? new RegExp(`\\breturn ${made};`).test(after) : /^\s*return\b/.test(before);
    if (isReturned && within?.parameters.some(({ name }) => name === 'exports')) this.root = binding;
    const later = earlier
      ? undefined
      : namingStatement(before, text.slice(at, Math.min(within?.end ?? at + REACH, at + 10 * REACH)));
    const name = earlier ?? (later && /"([\w$]+)"/.exec(later)?.[1]);
    if (!name || /A$|Accessor/.test(last ?? '')) return;
    this.byName.set(name, (this.byName.get(name) ?? new Set<Routine>()).add(binding));

    const target =
      /(\w+) ?(?:\.Set\(|->Set\(|\[|,)/.exec(
        (later && !later.startsWith(binding.name) ? later : before).replace(/\( ?env ?,/, '('),
      )?.[1] ?? '';
    const isOnExports = /^(exports|target)$/.test(target) || within?.parameters.some((each) => each.name === target);
    const isInTable = /^\s*"/.test(before);
    if (last === 'Prototype' || last === 'InstanceM') nativeClass?.methods.set(name, binding);
    else if (isInTable && nativeClass)
      (/^[^}]*napi_static/.test(after) ? nativeClass.statics : nativeClass.methods).set(name, binding);
    else if (last !== 'StaticM' && (isOnExports || isInTable)) this.functions.set(name, binding);
    else nativeClass?.statics.set(name, binding);
  }

  /** The class that a function of the addon is defining at this place. V8's goes by the variable of its template. */
  private classAround({ expanded }: Unit, within: Routine, at: number, before: string): NativeClass | undefined {
    const code = expanded.text.slice(within.start, within.end);
    const markers = [...code.matchAll(CLASS_NAME)];
    if (markers.length === 0 && !code.includes('SetInternalFieldCount')) return undefined;
    const words = new Set(before.match(/\w+/g));
    // Node-API's table of methods comes before the call that names the class, and node-addon-api's is inside it.
    const next = markers.find(({ index }) => code.indexOf(';', index) + within.start > at);
    const marker = markers.find(([, template]) => words.has(template!)) ?? next ?? markers.at(-1);
    const exported = [...code.slice(marker?.index).matchAll(EXPORTED_AS)].map(([, name]) => name!);
    const ownName = marker?.[2] ?? within.owner;
    const name =
      exported.includes(ownName) || markers.length > 1
        ? ownName
        : (exported.findLast((each) => /^[A-Z]/.test(each) && !this.byName.has(each)) ?? ownName);
    if (!this.classes.has(name)) {
      const isProperty =
        name !== 'exports' &&
        (exported.includes(name) || (markers.length <= 1 && SETS_EXPORT.test(code.slice(marker?.index))));
      const construct = this.bindings.get(within.owner || name)?.[0]?.routine;
      this.classes.set(name, { name, isProperty, construct, methods: new Map(), statics: new Map() });
    }
    return this.classes.get(name);
  }
}
