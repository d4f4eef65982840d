// Walks each binding of one addon, and gathers the defects that the rules report on the way. With no compiler to ask,
// it finds the function that a call means by its name, its class and its number of arguments. A call that stays
// ambiguous is not followed.
import type { Program } from '../project/program.js';
import { checkHandoffs } from '../rules/buffer-escape.js';
import type { Defect, ReachedDefect, Route } from '../rules/defect.js';
import { withOneTermination } from '../rules/throw-at-termination.js';
import { Refusal } from '../syntax/refusal.js';
import { type Call, descendants, type Routine, simpleType, type Variable } from '../syntax/tree.js';
import type { CallShape } from './call-shape.js';
import { ANY } from './js-types.js';
import { type Context, type Located, Run } from './run.js';
import { declare, executeFrame } from './statements.js';
import { StoredNumbers } from './stored-numbers.js';
import { newValue, type Value } from './value.js';

const CALLBACK_INFO = /\b((Function|Property)?CallbackInfo|napi_callback_info|Arguments|NAN_METHOD_ARGS_TYPE)\b/;
const LIBRARY_SCOPE = /^(::)?(v8|Nan|Napi|std|stanchion)\b/;

/** The parameter through which JavaScript calls this function, if it does. */
export const infoParameter = (routine: Routine): Variable | undefined =>
  routine.parameters.find(({ type }) => CALLBACK_INFO.test(type));

/** Finds the defects of one addon. */
export class Analysis implements Context {
  readonly entered = new Set<Routine>();
  readonly storedNumbers = new StoredNumbers();
  readonly accepted = new Map<Routine, CallShape>();
  readonly cppExceptions: boolean;
  readonly returnsMaybe: boolean;
  readonly bindings: Located[];
  private readonly byName = new Map<string, Located[]>();
  private readonly found = new Map<Defect['site']['node'], ReachedDefect[]>();

  constructor(
    readonly program: Program,
    readonly distrustsPrototypes = false,
  ) {
    const defines = (name: string): boolean =>
      program.defines(`NAPI_${name}`) || program.defines(`NODE_ADDON_API_${name}`);
    // Code that unwraps a Napi::Maybe compiles only with the definition, wherever the build makes it.
    this.returnsMaybe =
      defines('ENABLE_MAYBE') ||
      [...program.units.values()].some(
        ({ expanded }) =>
          /\bNapi::Maybe<|\)\.Unwrap(Or\(|\(\))/.test(expanded.text) && !/MaybeUnwrap/.test(expanded.text),
      );
    // napi.h turns exceptions on when both definitions are made.
    this.cppExceptions = !this.returnsMaybe && (defines('CPP_EXCEPTIONS') || !defines('DISABLE_CPP_EXCEPTIONS'));
    const all = [...program.units.values()].flatMap((unit) => unit.routines.map((routine) => ({ unit, routine })));
    for (const each of all) {
      const { name, owner } = each.routine;
      for (const key of [name, `${owner}::${name}`, `${each.unit.source.path} ${name}`]) {
        if (!this.byName.get(key)?.push(each)) this.byName.set(key, [each]);
      }
    }
    const callsBack = all.filter(({ routine }) => routine.isLoaded);
    this.bindings = all.filter(({ routine }) => infoParameter(routine));

    // A function that is handed `info` by another is judged with what its caller has checked.
    const handedInfo = new Set(this.bindings.flatMap(calleesGivenInfo));
    for (const each of this.bindings) if (!handedInfo.has(each.routine.name)) this.run(each);
    for (const each of [...this.bindings, ...callsBack]) if (!this.entered.has(each.routine)) this.run(each);
    this.storedNumbers.isInUse = true;
    for (const each of this.bindings) if (this.storedNumbers.concerns(each.routine)) this.run(each);
    for (const { unit, routine } of all) {
      const [at] = routine.damage;
      if (at !== undefined) program.skip(unit, at, `part of ${routine.name} did not parse; the rest was checked`);
    }
  }

  get defects(): ReachedDefect[] {
    return withOneTermination([...this.found.values()].flat());
  }

  namesakes(name: string): Located[] {
    return this.byName.get(name) ?? [];
  }

  resolve({ name, scope, args, receiver, creates }: Call, from: Located): Located | undefined {
    if (LIBRARY_SCOPE.test(scope) || !this.byName.has(name)) return undefined;
    const owner = creates ? name : simpleType(scope) || from.routine.owner;
    for (const key of [`${owner}::${name}`, `${from.unit.source.path} ${name}`, name]) {
      const fitting = (this.byName.get(key) ?? []).slice(0, 16).filter(({ routine }) => {
        const isReachable = receiver
          ? routine.owner !== ''
          : routine.owner === '' ||
            routine.owner === owner ||
            routine.owner === from.routine.owner ||
            scope.endsWith(routine.owner);
        // Default values sit on the declaration, which is not kept, so fewer arguments may still fit.
        return isReachable && routine.parameters.length >= args.length;
      });
      // Overloads are told apart only by what the checker follows: whether `info` is passed on.
      const passesInfo = args.some((each) => each.kind === 'name' && each.name === infoParameter(from.routine)?.name);
      const likely = fitting.filter(({ routine }) => (infoParameter(routine) !== undefined) === passesInfo);
      const exact = likely.filter(({ routine }) => routine.parameters.length === args.length);
      const chosen = exact.length > 0 ? exact : likely;
      if (chosen.length === 1 || (chosen.length > 1 && !receiver && haveSameTypes(chosen))) return chosen[0];
    }
    return undefined;
  }

  report(defect: Defect, binding: Routine): void {
    const isOfSecondPass = defect.origin?.trust === 'stored' && /^(zero-divisor|numeric-range)$/.test(defect.rule);
    if (this.storedNumbers.isInUse && !isOfSecondPass) return;
    const here = this.found.get(defect.site.node) ?? [];
    this.found.set(defect.site.node, here);
    const route = { binding, trigger: defect.trigger, fromJson: defect.fromJson === true };
    const known = here.find(({ rule }) => rule === defect.rule);
    if (!known) here.push({ ...defect, routes: [route] });
    else if (known.severity === defect.severity) {
      if (!known.routes.some((each) => isSameRoute(each, route))) known.routes.push(route);
    } else if (defect.severity === 'error') Object.assign(known, defect, { routes: [route] });
  }

  private run(start: Located): void {
    const run = new Run(this);
    run.enter(start);
    const info = infoParameter(start.routine);
    for (const parameter of start.routine.parameters) declare(run, parameter, startingValue(parameter, info));
    try {
      executeFrame(run);
      checkHandoffs(run, start.routine);
    } catch (error) {
      if (!(error instanceof Refusal) && !(error instanceof RangeError)) throw error;
      if (this.storedNumbers.isInUse) return;
      const reason = error instanceof Refusal ? error.message : 'nests too deeply to follow';
      this.program.skip(start.unit, start.routine.start, `${start.routine.name} ${reason}`);
    }
  }
}

const isSameRoute = (a: Route, b: Route): boolean =>
  a.binding === b.binding && String(a.trigger?.culprit) === String(b.trigger?.culprit);

function startingValue(parameter: Variable, info: Variable | undefined): Value {
  if (parameter === info) return newValue({ kind: 'arguments', origin: { label: 'the call', path: [] } });
  const isSetter = info !== undefined && /PropertyCallbackInfo|^(Napi::)?CallbackInfo/.test(info.type);
  if (!isSetter || simpleType(parameter.type) !== 'Value') return newValue();
  return newValue({ kind: 'js', possible: ANY, origin: { label: 'the assigned value' } });
}

function calleesGivenInfo({ unit, routine }: Located): string[] {
  const { name } = infoParameter(routine)!;
  if (![',', ')'].some((next) => unit.expanded.text.slice(routine.body.start, routine.end).includes(name + next)))
    return [];
  return descendants(routine.body).flatMap((node) =>
    node.kind === 'call' && node.args.some((each) => each.kind === 'name' && each.name === name) ? [node.name] : [],
  );
}

/** True of one function that is defined once for each system. */
const haveSameTypes = (overloads: Located[]): boolean =>
  new Set(overloads.map(({ routine }) => routine.parameters.map(({ type }) => type).join())).size === 1;
