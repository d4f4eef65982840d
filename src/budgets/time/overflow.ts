// The JavaScript half of the forced overflow, which stops code that has no checkpoint, such as a regexp. The addon
// moves V8's stack limit so that V8 throws the RangeError of a stack overflow (native/interrupt/forced-overflow.h). The
// program must see a TimeoutError, but V8 offers no way to replace the error before it is thrown.
//
// So the RangeError itself is turned into the TimeoutError when it is first seen: as a `catch` begins, as a promise is
// rejected with it, or when anyone reads its class or fields. For that, `RangeError.prototype` has extra getters while
// the error is in flight.
import { types } from 'node:util';
import type { Interrupt } from '../../host/interrupt.js';
import { type Overrun, makeTwinOf, revealOverrunsWith } from '../../kernel/errors.js';
import { getOwnPropertyDescriptor, getPrototypeOf } from '../../kernel/primordials.js';
import { plainStack } from './report.js';

const { defineProperty, deleteProperty, get } = Reflect;
const { isNativeError, isProxy } = types;
const { setImmediate } = globalThis;
const { getBuiltinModule } = process;
const ErrorClass = Error;
const rangeErrorPrototype = RangeError.prototype;

/** A regexp that is being compiled reports an overflow as a SyntaxError, whose message ends like this too. */
const OVERFLOW = /(?:Maximum call stack size exceeded|: Stack overflow)$/;
/** To know an overflow when it catches one, util.inspect first causes one of its own. */
const NODES_SAMPLE = /^.*\n +at overflowStack \(node:/;
const NODES_SAMPLERS = ['node:internal/errors', 'node:internal/util/inspect'];
const ASKER_DEPTH = 6;
const FIELDS = ['name', 'code', 'kind', 'budgetMs', 'elapsedMs', 'limitBytes', 'usedBytes', 'statusCode'];
/** Any number would do but the default, which is 10 unless --stack-trace-limit gives another. */
const UNUSUAL_TRACE_LIMIT = Error.stackTraceLimit === 23 ? 24 : 23;

export function isOverflow(value: unknown): boolean {
  const message = isNativeError(value) && getOwnPropertyDescriptor(value, 'message')?.value;
  return typeof message === 'string' && OVERFLOW.test(message);
}

/** Changes a property, and gives what changes it back. Gives nothing if it cannot be changed. */
function borrow(owner: object, key: string, descriptor: PropertyDescriptor): (() => void) | undefined {
  const before = getOwnPropertyDescriptor(owner, key);
  if (!defineProperty(owner, key, before ? descriptor : { ...descriptor, configurable: true })) return undefined;
  return () => void (before ? defineProperty(owner, key, before) : deleteProperty(owner, key));
}

export class Overflows {
  /** The error that the RangeError in flight stands for. */
  #expected: Overrun | undefined;
  #isReadingStack = false;
  #borrowed: ((() => void) | undefined)[] = [];
  #traceLimits: ((() => void) | undefined)[] = [];

  constructor(readonly native: Interrupt) {}

  get isInFlight(): boolean {
    return this.#expected !== undefined;
  }

  /** V8 tells the addon that it is building an error only if the realm's `Error.stackTraceLimit` is not the default. */
  prepare(): void {
    const prototype = getPrototypeOf(this.native.errorOfInterruptedRealm()) as object;
    const realmError: unknown = getOwnPropertyDescriptor(prototype, 'constructor')?.value;
    const isOther = realmError !== ErrorClass && typeof realmError === 'function' && !isProxy(realmError);
    this.#traceLimits = (isOther ? [ErrorClass, realmError] : [ErrorClass]).map((each) =>
      borrow(each, 'stackTraceLimit', { value: UNUSUAL_TRACE_LIMIT }),
    );
    if (!this.#traceLimits[0]) changeDefaultTraceLimit();
    setImmediate(() => this.unprepare());
  }

  unprepare(): void {
    while (this.#traceLimits.length > 0) this.#traceLimits.pop()?.();
  }

  /** Call it as the forced overflow lands. */
  expect(error: Overrun): void {
    this.#forget();
    this.#expected = error;
    const reveal = (value: unknown): boolean => this.reveal(value);
    revealOverrunsWith(reveal);
    // Code with no checkpoints, Node's own included, may catch it first.
    this.#borrowed = FIELDS.map((field) => {
      const usual: unknown = get(rangeErrorPrototype, field);
      return borrow(rangeErrorPrototype, field, {
        get(this: object): unknown {
          return reveal(this) ? get(this, field) : usual;
        },
        set(this: object, value: unknown): void {
          reveal(this);
          defineProperty(this, field, { value, writable: true, enumerable: true, configurable: true });
        },
      });
    });
    this.native.watchRejections(true);
    this.native.raiseAlarm();
    setImmediate(() => this.#expected === error && this.#forget());
  }

  /** Turns `value` into the TimeoutError, if it is the RangeError in flight. */
  reveal(value: unknown): boolean {
    const error = this.#expected;
    if (!error || this.#isReadingStack || !isOverflow(value) || this.#isNodesSample(value as Error)) return false;
    this.#forget();
    makeTwinOf(error, value as object, plainStack(error));
    return true;
  }

  #isNodesSample(overflow: Error): boolean {
    // Formatting a stack is slow, and only Node's own code ever has its hands on that sample.
    if (!this.native.stackFiles(ASKER_DEPTH).some((file) => NODES_SAMPLERS.includes(file))) return false;
    // Formatting a stack reads the error's name, which asks `reveal` again.
    this.#isReadingStack = true;
    try {
      return NODES_SAMPLE.test(`${plainStack(overflow)}`);
    } finally {
      this.#isReadingStack = false;
    }
  }

  #forget(): void {
    if (!this.#expected) return;
    this.#expected = undefined;
    revealOverrunsWith(undefined);
    this.native.watchRejections(false);
    while (this.#borrowed.length > 0) this.#borrowed.pop()?.();
  }
}

let hasChangedDefault = false;

/** Where `Error` is frozen, the default has to move away from its limit. */
function changeDefaultTraceLimit(): void {
  if (hasChangedDefault) return;
  hasChangedDefault = true;
  getBuiltinModule('node:v8').setFlagsFromString(`--stack-trace-limit=${Number(ErrorClass.stackTraceLimit) + 1}`);
}
