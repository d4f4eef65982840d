// Every way in which a server might read a URL.
import { cutToBytes, type Decoder, DECODERS, isMalformed } from './decoders.js';

/**
 * Printable ASCII with no `%`, which every decoder leaves as it is. A pattern that matched an ordinary URL would change
 * `RegExp.$1` under the code that reads it.
 */
const isPlain = (text: string): boolean => !/[^ -$&-~]/.test(text);

/** Work is counted in the characters of the readings, and each reading counts for this many more. */
const WORK_PER_READING = 16;
const mostWorkFor = (url: string): number => Math.min(8192 + 16 * url.length, 256 * 1024);

/** `normalize` takes quadratic time in a run of combining marks, and no timeout can interrupt it. */
const hasPiledMarks = (text: string): boolean => /(?<![\p{M}\uff9e\uff9f])[\p{M}\uff9e\uff9f]{64}/u.test(text);

/** All that `steps` make of `url`, in any order. Undefined if that is more than an honest URL gives. */
function closure(url: string, steps: readonly Decoder[], split: (text: string) => string[]): string[] | undefined {
  const readings = new Set(split(url));
  let workLeft = mostWorkFor(url);
  for (const reading of readings) {
    workLeft -= WORK_PER_READING + reading.length;
    if (workLeft < 0 || hasPiledMarks(reading)) return undefined;
    for (const step of steps) {
      const next = step(reading);
      if (next !== reading) for (const piece of split(next)) readings.add(piece);
    }
  }
  return [...readings];
}

/** Two dots count after a mount point's name too: a server mounted at `/files` reads `/files../x` as `../x`. */
// oxlint-disable-next-line no-control-regex
const CLIMBS = /\.\. *[\\/]|[\\/]\.{2,} *(?:$|[?#;])|\0/;

/**
 * No escape and no climb reaches across `=` or U+FFFD, so the pieces between them are followed one by one. The readings
 * of nested URLs then add up, where they would multiply.
 */
function piecesOf(text: string): string[] {
  const pieces = text.replaceAll('\ufffd', '=').match(/[^=]+=?/g) ?? [];
  return pieces.filter((piece) => !isPlain(piece) || CLIMBS.test(piece));
}

const WITH_CUTS = [...DECODERS, cutToBytes];

/** `climbs` and `pathsOf` are asked about the same URL in turn, and a library reads it many times. */
let last: { url: string; pieces: string[] | undefined } | undefined;

function readPieces(url: string): string[] | undefined {
  if (last?.url !== url) {
    const pieces = closure(url, DECODERS, piecesOf);
    last = { url, pieces: pieces?.some(isMalformed) ? closure(url, WITH_CUTS, piecesOf) : pieces };
  }
  return last.pieces;
}

/** Whether any reading climbs out of a folder or holds a NUL. A URL with too many readings counts as one that does. */
export function climbs(url: string): boolean {
  if (CLIMBS.test(url)) return true;
  if (isPlain(url)) return false;
  return readPieces(url)?.some((piece) => CLIMBS.test(piece)) ?? true;
}

const withoutQuery: Decoder = (url) => url.split(/[?#]/, 1)[0]!;
const withoutOrigin: Decoder = (url) => url.replace(/^(?:[a-z][\w+.-]*:)?[\\/]{2,}[^\\/?#]*/i, '');

/** Each path that a server might take from a URL, which it may trim before or after it decodes. Undefined if too many. */
export function pathsOf(url: string): string[] | undefined {
  const decoders = isPlain(url) ? [] : readPieces(url)?.some(isMalformed) === false ? DECODERS : WITH_CUTS;
  return closure(withoutQuery(url), [...decoders, withoutQuery, withoutOrigin], (path) => [path]);
}
