const MAX_ROUNDS = 6;
/** Printable ASCII with no `%`, which every server reads alike. */
const IS_PLAIN = /^[ -$&-~]*$/;

const fromHex = (_match: string, digits: string): string => String.fromCharCode(Number.parseInt(digits, 16));

/** Lenient decoders read these too-long UTF-8 forms as the ASCII character in their last bits. */
const OVERLONG = /[\xc0\xc1][^]|(?:\xe0|\xf0\x80|\xf8\x80\x80|\xfc\x80\x80\x80)[\x80\x81][\x80-\xbf]/g;
const shortForm = (bytes: string): string =>
  String.fromCharCode(((bytes.charCodeAt(bytes.length - 2) & 1) << 6) | (bytes.charCodeAt(bytes.length - 1) & 0x3f));

const MULTIBYTE = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}/g;
const fromUtf8 = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();

/** Given a malformed escape, `querystring.unescape` cuts each character to its low byte, which may be a dot or a slash. */
function cutToBytes(text: string): string {
  return text.replace(/[\u0100-\uffff]/g, (wide) => {
    const low = String.fromCharCode(wide.charCodeAt(0) & 0xff);
    return /[./\\%\da-f]/i.test(low) ? low : wide;
  });
}

/** `defers` leaves look-alikes until nothing is left to unescape, since a stray byte may yet be part of a character. */
function decodeOnce(text: string, cuts: boolean, defers: boolean): string {
  const unescaped = text
    .replace(/%u([\da-f]{4})/gi, fromHex)
    .replace(/%([\da-f]{2})/gi, fromHex)
    .replace(OVERLONG, shortForm)
    .replace(MULTIBYTE, fromUtf8);
  if (defers && unescaped !== text) return unescaped;
  return (cuts ? cutToBytes(unescaped) : unescaped)
    .normalize('NFKC')
    .replace(/[\u2044\u2215\u2216]/g, '/')
    .replace(/[\t\n\r]/g, '');
}

/** Each reading of a URL, down to one that decodes to itself. Undefined if it has more layers than any honest URL. */
function layersOf(url: string, cuts: boolean, defers = false): string[] | undefined {
  const layers = [url];
  while (layers.length <= MAX_ROUNDS) {
    const decoded = decodeOnce(layers.at(-1)!, cuts, defers);
    if (decoded === layers.at(-1)) return layers;
    layers.push(decoded);
  }
  return undefined;
}

/**
 * A URL as the most trusting server would read it: with every layer of percent-encoding, malformed UTF-8 and
 * look-alike characters undone.
 */
export const fullyDecoded = (url: string): string | undefined =>
  IS_PLAIN.test(url) ? url : layersOf(url, false)?.at(-1);

function isMalformed(text: string): boolean {
  try {
    decodeURIComponent(text);
    return false;
  } catch {
    return true;
  }
}

/** Two dots count after a mount point's name too: a server mounted at `/files` reads `/files../x` as `../x`. */
// oxlint-disable-next-line no-control-regex
const CLIMBS = /\.\. *[\\/]|[\\/]\.{2,} *(?:$|[?#;])|\0/;

export function climbs(url: string): boolean {
  if (CLIMBS.test(url)) return true;
  if (IS_PLAIN.test(url)) return false;
  const endsClimbing = (layers: string[] | undefined): boolean => !layers || CLIMBS.test(layers.at(-1)!);
  const layers = layersOf(url, false);
  if (endsClimbing(layers) || (layers!.length > 2 && endsClimbing(layersOf(url, false, true)))) return true;
  return layers!.some(isMalformed) && endsClimbing(layersOf(url, true));
}
