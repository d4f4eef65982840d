// Describes a thrown value for the log. It may be anything, and its message may hold whatever a client sent.
import { inspect } from 'node:util';
import { culpritOf } from '../identity/culprit.js';
import { ownCode } from '../host/native.js';
import { packageOfScript } from '../identity/packages.js';

const MAX_SUMMARY = 500;

export interface ThrownFacts {
  /** Its name and message, or the value itself. */
  summary: string;
  name: string | undefined;
  code: string | undefined;
  /** The summary on one line, and then the frames. */
  stack: string | undefined;
  package: string | undefined;
}

function textOf(thrown: unknown, field: 'name' | 'message' | 'code' | 'stack'): string | undefined {
  try {
    const value = (thrown as Record<string, unknown> | undefined)?.[field];
    return typeof value === 'string' ? value : undefined;
  } catch {
    // A getter that throws has nothing to tell.
    return undefined;
  }
}

/** Lines of the message could pass for frames, so only what follows it counts. */
function framesOf(stack: string, message: string): string[] {
  const messageAt = stack.indexOf(message);
  const lines = stack.slice(messageAt === -1 ? 0 : messageAt + message.length).split('\n');
  return lines.filter((line) => /^\s+at /.test(line) && !line.includes(ownCode));
}

export function describeThrown(thrown: unknown): ThrownFacts {
  const [name, message, code, fullStack] = (['name', 'message', 'code', 'stack'] as const).map((field) =>
    textOf(thrown, field),
  );
  // Any other object may hold secrets in its fields.
  const shown = (): string => inspect(thrown, { depth: -1, customInspect: false, maxStringLength: MAX_SUMMARY });
  const text = message === undefined ? shown() : `${name ?? 'Error'}: ${message}`;
  const summary = text.slice(0, MAX_SUMMARY).replace(/\s*\n\s*/g, ' ');
  const stack = fullStack === undefined ? undefined : [summary, ...framesOf(fullStack, message ?? '')].join('\n');
  return {
    summary,
    name: name?.slice(0, 100),
    code: code?.slice(0, 100),
    stack,
    package: packageOfScript(culpritOf(stack)),
  };
}
