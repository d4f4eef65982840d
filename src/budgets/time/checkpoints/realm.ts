// The functions that checkpoints call once the alarm is raised. Each realm, such as a `vm` context, needs its own copy.
import { Cell, type Checkpoint, type Interrupt, Occasion } from '../../../host/interrupt.js';
import { ALARM, CLOSING, OPENING } from './text.js';

/** What one run of a loop keeps while the alarm is raised. */
export interface LoopRecord {
  /** Twice the loop's number within its function, plus one if it yields. Inner and later loops have higher ones. */
  readonly loop: number;
  readonly outer: LoopRecord | undefined;
  beat: number;
  /** The review's own notes. */
  notes: unknown;
}

/**
 * Gives a realm the helpers that checkpoints call, and makes `Function.prototype.toString` give the original text,
 * since libraries send it to browsers and Workers. It is compiled in each realm from its own text, so it refers to
 * nothing outside itself.
 */
export function checkpointHelpers(
  alarm: Int32Array,
  check: Checkpoint,
  name: string,
  opening: string,
  closing: string,
  willBeFrozen: boolean,
): void {
  const { defineProperty, assign } = {}.constructor as ObjectConstructor;
  // The comment after each check keeps Node from printing that line above an uncaught timeout, as if it were the cause.
  assign(alarm, {
    turn(latest: LoopRecord | undefined, loop: number): LoopRecord {
      const beat = alarm[Cell.Beat]!;
      let record = latest;
      // A turn of this loop ends the runs of those inside it.
      while (record !== undefined && record.loop > loop) record = record.outer;
      if (record === undefined || record.loop !== loop) {
        record = { loop, outer: record, beat, notes: undefined };
        if (alarm[Cell.LoopLooks]! <= 0) return record;
        alarm[Cell.LoopLooks]!--;
      } else if (record.beat === beat) {
        return record;
      }
      record.beat = beat;
      check(Occasion.Turn, record); // node-do-not-add-exception-line
      record.beat = alarm[Cell.Beat]!;
      return record;
    },
    enter(): void {
      if (alarm[Cell.EntryLooks]! <= 0) return;
      alarm[Cell.EntryLooks]!--;
      check(Occasion.Entry); // node-do-not-add-exception-line
    },
    caught: (error: unknown): void => check(Occasion.Catch, error), // node-do-not-add-exception-line
    ignored: (error: unknown, waited: number): void => check(Occasion.Ignored, [error, waited]), // node-do-not-add-exception-line
  });
  // A typed array cannot be frozen. A getter hides it from Node's deep freeze, and is slower.
  const property = willBeFrozen ? { get: () => alarm } : { value: alarm };
  defineProperty(true.constructor.prototype, name, { ...property, configurable: true });

  const { prototype } = (() => {}).constructor;
  const original = prototype.toString as () => string;
  const textOf = original.call.bind(original) as (fn: unknown) => string;
  const indexOf = original.call.bind(''.indexOf) as (text: string, part: string, from?: number) => number;
  const slice = original.call.bind(''.slice) as (text: string, from: number, to?: number) => string;
  prototype.toString = {
    toString(this: unknown): string {
      const text = textOf(this === toString ? original : this);
      if (indexOf(text, name) === -1) return text;
      let plain = '';
      let copied = 0;
      for (let at = indexOf(text, opening); at !== -1; at = indexOf(text, opening, copied)) {
        const end = indexOf(text, closing, at);
        if (end === -1) break;
        plain += slice(text, copied, at);
        copied = end + closing.length;
      }
      return plain + slice(text, copied);
    },
  }.toString;
  const { toString } = prototype;
}

const freezesIntrinsics = /--frozen[-_]intrinsics/.test(`${process.execArgv} ${process.env.NODE_OPTIONS}`);

/** `helpers` is some realm's copy of `checkpointHelpers`. False if that realm is frozen. */
export function addCheckpointHelpers(native: Interrupt, helpers: typeof checkpointHelpers): boolean {
  try {
    const [alarm, check] = native.createRealmBindings(helpers);
    helpers(alarm, check, ALARM, OPENING, CLOSING, freezesIntrinsics);
    return true;
  } catch {
    return false;
  }
}
