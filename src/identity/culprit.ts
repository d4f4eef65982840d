// Finds the line of the program or of a package that an error came from, for the log. It parses the text of a stack,
// which the program can change, so its answer must never decide a permission.
import { fileURLToPath } from 'node:url';

const MAX_FRAMES = 30;
const MAX_FRAME_LENGTH = 2000;

function placeOf(frame: string): string | undefined {
  // Generated code has no file, so the `eval` or `new Function` that made it stands in.
  const origin = frame.includes('eval at ') ? /\(([^()]+:\d+:\d+)\)/.exec(frame)?.[1] : undefined;
  const bare = frame.replace(/^\s*at (async )?/, '');
  const place = origin ?? (bare.endsWith(')') ? bare.slice(bare.indexOf(' (') + 2, -1) : bare);
  const [, file, line] = /^(.+?):(\d+)(?::\d+)?$/.exec(place) ?? [];
  if (file === undefined || /^(node:|wasm:|data:|<anonymous>)/.test(file)) return undefined;
  if (!file.startsWith('file://')) return `${file}:${line}`;
  try {
    return `${fileURLToPath(file)}:${line}`;
  } catch {
    return undefined;
  }
}

/** The `file:line` of the innermost frame that is not Node's own. */
export function culpritOf(stack: unknown): string | undefined {
  if (typeof stack !== 'string') return undefined;
  for (const frame of stack.split('\n', MAX_FRAMES)) {
    const place = frame.length < MAX_FRAME_LENGTH && /^\s+at /.test(frame) ? placeOf(frame) : undefined;
    if (place) return place;
  }
  return undefined;
}
