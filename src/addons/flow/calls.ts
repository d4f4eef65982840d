import { addonApiCall } from '../api/addon-api.js';
import { cLibraryCall, RELEASES } from '../api/c-library.js';
import { nodeApiCall } from '../api/node-api.js';
import type { Invoked } from '../api/operations.js';
import { sharedCall } from '../api/shared.js';
import { v8Call } from '../api/v8.js';
import { noteAsyncCall, noteStore } from '../rules/buffer-escape.js';
import { checkAssertion, isAssertion } from '../rules/hard-check.js';
import { textFromCall } from '../rules/oversized-result.js';
import { checkWorkAfterThrow, failingAfterThrow } from '../rules/throw-without-return.js';
import { use } from '../rules/use.js';
import type { Call, Routine } from '../syntax/tree.js';
import { evaluate, locate, stored } from './expressions.js';
import type { Located, Run } from './run.js';
import { declare, executeFrame } from './statements.js';
import { newValue, NOTHING, subjectOf, type Value, YES } from './value.js';

const SOUNDS_LIKE_A_TEST = /^(?!hash(?!an)|checksum)(is|has|check|valid|verify|ensure|expect|require)/i;
const ENGINE_SCOPE =
  /^(::)?(v8|Nan|Napi|node|std|stanchion|String|Buffer|ObjectWrap|Exception|Isolate|Local|\w*Error)\b/;
const ENGINE_OBJECT = /^(\w*[eE]nv\b|isolate|scope|info|args|Nan::|Napi::|v8::)/;
const PLUMBING =
  /^(New\w*|Set|Get|As|To[A-Z]\w*|Is[A-Z]\w*|From(Just|Maybe)|Check|Env|Value|Null|Undefined|Escape|Reset|Unref|Persistent|range|c_str|data|size|length|empty|what|str(len|n?cmp|error)|\w*printf|\w*[lL]og\w*|\w*(Err|_err)\w*)$/;

export function evaluateCall(run: Run, node: Call): Value {
  if (isAssertion(node)) return checkAssertion(run, node);
  const releases = Number(run.thrown.all.length > 0 && RELEASES.test(node.name));
  run.releasing += releases;
  const receiver = node.receiver && evaluate(run, node.receiver);
  const args = node.args.map((each) => evaluate(run, each));
  run.releasing -= releases;
  if (!run.state) return newValue();
  run.frame.at = node;
  const call: Invoked = { node, receiver, args };
  noteAsyncCall(run, call);

  const isOnHandle = receiver !== undefined && ['js', 'maybe', 'arguments'].includes(receiver.kind);
  const helper = isOnHandle ? undefined : run.context.resolve(node, run.frame);
  if (helper && isWorthFollowing(run, call, helper)) return follow(run, call, helper);
  const result =
    sharedCall(run, call) ??
    nodeApiCall(run, call) ??
    v8Call(run, call) ??
    addonApiCall(run, call) ??
    textFromCall(run, call) ??
    cLibraryCall(run, call) ??
    opaqueCall(run, call);
  return failingAfterThrow(run, call, result);
}

const throwers = new WeakMap<Routine, boolean>();

/** A helper that takes nothing from JavaScript can still throw about the object's state. */
function canThrow({ unit, routine }: Located): boolean {
  if (!throwers.has(routine))
    throwers.set(routine, /\b(Throw[A-Z]|napi_throw)/.test(unit.expanded.text.slice(routine.start, routine.end)));
  return throwers.get(routine)!;
}

function isWorthFollowing(run: Run, { node, args }: Invoked, helper: Located): boolean {
  if (!run.canFollowHelpers || run.frames.some((frame) => frame.routine === helper.routine)) return false;
  const matters = (value: Value): boolean =>
    value.origin !== undefined ||
    value.text !== undefined ||
    value.kind === 'arguments' ||
    (value.kind === 'address' && run.read(value.variable!).origin !== undefined);
  return args.some(matters) || /throw/i.test(node.name) || canThrow(helper);
}

function follow(run: Run, { node, receiver, args }: Invoked, helper: Located): Value {
  if (receiver) use(run, receiver, node);
  const { parameters } = helper.routine;
  const references = parameters.map(({ type }, at) => {
    const argument = node.args[at];
    return type.endsWith('&') && argument?.kind === 'name' && args[at]!.kind !== 'js'
      ? locate(run, argument)
      : undefined;
  });
  const values = parameters.map(({ type, value }, at) => {
    const given = args[at] ?? (value ? evaluate(run, value) : newValue());
    return stored(run, given, type, node.args[at] ?? node);
  });
  const [hadThrown, earlierThrows] = [run.mayHave(run.thrown.event), run.thrown.all.length];

  const frame = run.enter(helper);
  for (const [at, parameter] of parameters.entries()) {
    const key = references[at];
    if (key) frame.locals.set(parameter.name, { key, type: parameter.type });
    else declare(run, parameter, values[at]!);
  }
  const result = executeFrame(run);
  // A helper that always throws is a throw, and its caller is the one that has to return.
  if (!hadThrown && (run.state?.cases(run.thrown.event) === YES || /^throw/i.test(node.name))) {
    for (const each of run.thrown.all.slice(earlierThrows)) each.site = run.site(node);
    if (run.thrown.all.length > earlierThrows) run.happen(run.thrown.all.at(-1)!.happened);
  }
  return node.creates ? newValue({ whenTrue: NOTHING, whenFalse: null }) : result;
}

/** A short function of the addon's own, with no loop. */
const isQuick = ({ unit, routine }: Located): boolean =>
  routine.end - routine.start < 300 && !/\b(for|while)\b/.test(unit.expanded.text.slice(routine.start, routine.end));

/** Whether the call does the addon's real work, and is not plumbing of the engine, the language or a log. */
export function isLibraryCall(run: Run, { name, scope, receiver, creates }: Call): boolean {
  if (creates || ENGINE_SCOPE.test(scope) || PLUMBING.test(name) || RELEASES.test(name)) return false;
  return !receiver || !ENGINE_OBJECT.test(run.textOf(receiver));
}

/** A call into code that the checker cannot see. */
function opaqueCall(run: Run, { node, receiver, args }: Invoked): Value {
  if (receiver) use(run, receiver, node);
  const isLibrary = isLibraryCall(run, node);
  for (const argument of args) {
    if (SOUNDS_LIKE_A_TEST.test(node.name) && argument.origin) {
      for (const each of [subjectOf(argument), ...(argument.roots ?? [])]) run.vouched.add(each);
    } else use(run, argument, node, 'passed');
    if (isLibrary) for (const read of argument.reads ?? []) run.handedOver.add(read);
    else if (node.creates || node.name.startsWith('New')) for (const read of argument.reads ?? []) run.sizes.add(read);
    if (argument.text?.origin.path && node.name.endsWith('cmp')) run.spelled.push(argument.text.origin.path);
    if (argument.kind === 'address') run.write(argument.variable!, newValue());
    if (node.creates === 'heap') noteStore(run, argument, node);
  }
  if (isLibrary) {
    checkWorkAfterThrow(run, node);
    if (!run.context.namesakes(node.name).some(isQuick)) run.happen(run.worked);
  }
  // Any named variable may have been passed by reference.
  for (const [at, each] of node.args.entries()) {
    if (
      each.kind === 'name' &&
      (args[at]!.unset || args[at]!.constant !== undefined) &&
      run.frame.locals.has(each.name)
    ) {
      run.write(run.keyOf(each.name), newValue());
    }
  }
  if (node.creates === 'heap') return newValue({ whenFalse: null });
  return receiver && args.length === 0 ? run.remember(`${receiver.id}.${node.name}()`) : newValue();
}
