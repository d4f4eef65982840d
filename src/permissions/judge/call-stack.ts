// Answers "who is calling?" from the JavaScript stack, by the owner of each frame's script. The frames of Node and
// Stanchion are passed over, unless exemptions.ts says that they make the call for themselves.
//
// A frame's script is chosen by the loader and not by the code in it, which makes this hard to forge. But it costs
// microseconds, and it shows nothing from before an asynchronous step. So a few frames are read first, and more only if
// those give no answer, and the busiest built-ins avoid the question altogether (../views.ts).
import type { Permission } from '../../io/use.js';
import { interrupt } from '../../host/interrupt.js';
import { isProgram, ownCode } from '../../host/native.js';
import { framesAbove, keepFrames } from '../../identity/frames.js';
import type { AnyFunction } from '../../kernel/primordials.js';
import {
  type Frame,
  type Need,
  isMakingCall,
  isNodesOwnUse,
  isStanchionsOwnUse,
  readsClockForNode,
} from './exemptions.js';
import { attempt, sep } from '../../host/paths.js';
import { assignedNameAt } from './node-source.js';
import { type Principal, type Principals, trusted } from './principals.js';

// This `Error` belongs to the sealed realm, so the program can neither see nor change these settings.
Error.prepareStackTrace = keepFrames;
Error.stackTraceLimit = 0;

/** How many frames each capture takes. A search goes on to the next only if it has no answer yet. */
const DEPTHS = [2, 8, 64];
const OWN_FRAMES = 16;

/** Code of Node's that only hands a call on to the function that is guarded. */
const NODE_RELAYS = /^node:(fs$|vm$|child_process|net|tls|_tls_wrap|internal\/tls\/|_?https?|internal\/child_process)/;
const NODE_LOADER = 'node:internal/modules/';
const VIEWS = `${ownCode}permissions${sep}views.js`;

type FrameKind = 'node' | 'own' | 'view' | 'program';
const kinds = new Map<string, FrameKind>();

function kindOf(script: string): FrameKind {
  let kind = kinds.get(script);
  if (kind) return kind;
  if (isProgram(script)) kind = 'program';
  else kind = script === VIEWS ? 'view' : isOwnScript(script) ? 'own' : 'node';
  kinds.set(script, kind);
  return kind;
}

export const isOwnScript = (script: string): boolean => script.startsWith(ownCode);

/** V8 gives no call sites while another stack is being formatted, which is when source map tools read files. */
function captureNatively(limit: number): Frame[] {
  const scripts = [...(attempt(() => interrupt().stackFiles(OWN_FRAMES + limit)) ?? [])];
  const first = scripts.findIndex((script) => !script.startsWith(__dirname));
  return scripts.slice(first, first + limit).map((script) => ({
    isAsync: () => false,
    isEval: () => script === '',
    getFileName: () => script,
    getFunctionName: () => null,
    getPosition: () => undefined,
  }));
}

function functionNameIn(script: string, site: Frame): string | undefined {
  const position = script.startsWith(NODE_LOADER) ? site.getPosition() : undefined;
  return site.getFunctionName() ?? (position === undefined ? undefined : assignedNameAt(script, position));
}

let searches = 0;

/** Shows `visit` the frames that called `above` until it has an answer. Most answers are near the top. */
function search<Answer>(
  above: AnyFunction,
  firstDepth: number,
  visit: (script: string | undefined, site: Frame) => Answer | undefined,
): Answer | undefined {
  searches++;
  let index = 0;
  for (let step = firstDepth; step < DEPTHS.length; step++) {
    const sites = framesAbove(above, DEPTHS[step]!, true) ?? captureNatively(DEPTHS[step]!);
    for (; index < sites.length; index++) {
      const site = sites[index]!;
      // A function that awaits the result did not ask for the call.
      if (site.isAsync()) return undefined;
      const generated = site.isEval();
      const script = generated ? undefined : site.getFileName();
      const answer = generated || script ? visit(script ?? undefined, site) : undefined;
      if (answer !== undefined) return answer;
    }
    if (sites.length < DEPTHS[step]!) break;
  }
  return undefined;
}

export class CallStack {
  constructor(readonly principals: Principals) {}

  /** How often the stack has been read. A decision that leaves this as it was holds for every caller. */
  get searches(): number {
    return searches;
  }

  /**
   * Who called `above`. Generated code is unowned, since it can forge its origin. With a `permission`, the
   * answer is `trusted` where Node or Stanchion needs that permission for itself.
   */
  caller(above: AnyFunction, permission?: Permission): Principal {
    return this.#caller(above, permission && { permission }, permission === 'net');
  }

  /**
   * Who asks for a built-in module. Stanchion's own files that use the network are `trusted`, since a view would lose
   * their exemption. A tracer never gets its caller's view.
   */
  receiverOfModule(above: AnyFunction): Principal {
    return this.#caller(above, { permission: 'net' });
  }

  /** Who is reading or changing a variable. */
  userOfVariable(trap: AnyFunction, variable: string, changes: boolean): Principal {
    return this.#caller(trap, { permission: 'env', variable, changes });
  }

  #caller(above: AnyFunction, need: Need | undefined, passesTracers = false): Principal {
    const { principals } = this;
    // Variables and clocks are read directly, so their user is the very next frame.
    const isAmbient = need?.permission === 'env' || need?.permission === 'hrtime';
    // True while only Node's and Stanchion's frames have been seen, so that the call may still be their own.
    let direct = need !== undefined;
    let generated = false;
    const found = search(above, isAmbient ? 0 : 1, (script, site) => {
      const kind = script === undefined ? undefined : kindOf(script);
      if (kind === 'program') {
        const principal = principals.ofScript(script!);
        if (passesTracers && principal.relaysNetwork) return void (direct = false);
        if (principal.kind !== 'unowned') return generated ? principals.unowned(principal.name) : principal;
        if (principal.name !== 'unowned') return principal;
      }
      if (kind === 'program' || kind === undefined) [generated, direct] = [true, false];
      else if (kind === 'view') direct = false;
      else if (direct) {
        if (kind === 'node' ? isNodesOwnUse(script!, site, need!) : isStanchionsOwnUse(script!, need!)) return trusted;
        direct = !isAmbient && (kind === 'own' || NODE_RELAYS.test(script!));
      }
      return undefined;
    });
    return found ?? principals.unowned();
  }

  /** What `caller` would say of a clock's reader, where the script of the direct caller is enough to tell. */
  readerIn(script: string | undefined): Principal | undefined {
    const kind = script ? kindOf(script) : undefined;
    if (kind !== 'program') return kind === 'node' && readsClockForNode(script!) ? trusted : undefined;
    const principal = this.principals.ofScript(script!);
    return principal.kind === 'unowned' ? undefined : principal;
  }

  /** Shows `visit` each frame's owner until it has an answer. A frame of Node's is shown as its script and function. */
  walk(above: AnyFunction, visit: (frame: Principal | string) => unknown): void {
    search(above, 1, (script, site) => {
      if (script === undefined) return visit(this.principals.unowned());
      const kind = kindOf(script);
      if (kind === 'program') return visit(this.principals.ofScript(script));
      return kind === 'node' ? visit(`${script} ${functionNameIn(script, site)}`) : undefined;
    });
  }

  /** The script of the frame that called `above`. */
  callingScript(above: AnyFunction): string | undefined {
    return search(above, 0, (script) => script ?? '');
  }

  /**
   * Whether only Node's code is on the stack, down to a script whose name starts with `prefix`. If `call` is given,
   * it must spell the call that this script is making.
   */
  isCalledFrom(above: AnyFunction, prefix: string, call?: RegExp): boolean {
    const test = (script: string | undefined, site: Frame): boolean | undefined => {
      if (script === undefined || kindOf(script) === 'program') return false;
      return script.startsWith(prefix) ? !call || isMakingCall(script, site, call) : undefined;
    };
    return search(above, 1, test) ?? false;
  }

  /**
   * Shows `visit` each principal on whose behalf `actor` is running, innermost first, until it has an answer.
   * What a module does while it loads, it does for itself.
   */
  climb<Answer>(
    actor: Principal,
    above: AnyFunction,
    visit: (caller: Principal) => Answer | undefined,
  ): Answer | undefined {
    let inner: Principal | undefined;
    const answer = search<Answer | null>(above, 1, (script) => {
      if (script !== undefined && kindOf(script) !== 'program') {
        return inner && script.startsWith(NODE_LOADER) ? null : undefined;
      }
      const caller = script === undefined ? this.principals.unowned() : this.principals.ofScript(script);
      if (!inner && (caller.relaysNetwork || caller.wrapsRequire) && caller !== actor) return undefined;
      const isNew = caller !== (inner ?? actor);
      inner = caller;
      return isNew ? visit(caller) : undefined;
    });
    return answer ?? undefined;
  }
}
