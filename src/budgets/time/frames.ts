// The stack of the code that a review has interrupted.
import type { Interrupt } from '../../host/interrupt.js';
import { ownCode } from '../../host/native.js';

export interface Frame {
  readonly file: string;
  readonly line: number;
  /** The function: its script and its name. */
  readonly name: string;
  /** The function and the place that called it, which tell it from the same one at work for another caller. */
  readonly call: string;
}

export interface Stack {
  /** Innermost first. Stanchion's own are left out. */
  readonly frames: Frame[];
  /** The script of Stanchion's that was running, if one was. */
  readonly ownFile: string | undefined;
}

const DEPTH = 48;
const transparentFiles = new Set<string | undefined>();

/** For a file whose stand-ins only pass a call on to a built-in, so that time in one is the caller's own. */
export function lookThrough(file: string): void {
  transparentFiles.add(file);
}

/** The review's own frames end with the last one of `reviewFile`. */
export function readStack(native: Interrupt, reviewFile: string, depth = DEPTH): Stack {
  const values = native.stackFrames(depth) as string[];
  const first = values.lastIndexOf(reviewFile) + 4;
  const frames: Frame[] = [];
  for (let at = first; at < values.length; at += 4) {
    const file = values[at]!;
    if (file.startsWith(ownCode)) continue;
    const name = `${file} ${values[at + 1]}`;
    frames.push({
      file,
      line: Number(values[at + 2]) + 1,
      name,
      call: at + 4 < values.length ? `${name} ${values[at + 6]}:${values[at + 7]}` : name,
    });
  }
  const running = values[first];
  return { frames, ownFile: running?.startsWith(ownCode) && !transparentFiles.has(running) ? running : undefined };
}

/** Names the place of a stop, closely enough to know it when the code comes back there. */
export const placeOf = ({ frames }: Stack): string => `${frames[0]?.call} ${frames[1]?.call}`;

/** Whether the innermost function has been called from one place more than once. */
export function isRecursing({ frames }: Stack): boolean {
  const calls = frames.filter(({ name }) => name === frames[0]!.name).map(({ call }) => call);
  return new Set(calls).size < calls.length;
}
