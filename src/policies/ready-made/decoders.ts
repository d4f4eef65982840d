// The steps by which servers decode a URL. Each stands alone, since servers take them in any order and any number of times.

export type Decoder = (text: string) => string;

const toBytes: Decoder = (text) => unescape(text.replaceAll('%u', '%25u'));
const fromUtf8: Decoder = (bytes) => Buffer.from(bytes, 'latin1').toString();

/** What `decodeURIComponent` gives, with U+FFFD where it would throw. */
const toCharacters: Decoder = (text) => text.replace(/(?:%[\da-f]{2})+/gi, (escapes) => fromUtf8(unescape(escapes)));

const MULTIBYTE = /(?:[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3})+/g;
const joinBytes: Decoder = (text) => text.replace(MULTIBYTE, fromUtf8);

/** Lenient decoders read these too-long UTF-8 forms as the ASCII character in their last bits. */
const OVERLONG = /[\xc0\xc1][^]|(?:\xe0|\xf0\x80|\xf8\x80\x80|\xfc\x80\x80\x80)[\x80\x81][\x80-\xbf]/g;
const shortForm = (bytes: string): string =>
  String.fromCharCode(((bytes.charCodeAt(bytes.length - 2) & 1) << 6) | (bytes.charCodeAt(bytes.length - 1) & 0x3f));

/** In this order, they undo one layer. */
const ROUND: Decoder[] = [
  unescape,
  (text) => text.replace(OVERLONG, shortForm),
  joinBytes,
  (text) => text.normalize('NFKC'),
  (text) => text.replace(/[\u2044\u2215\u2216]/g, '/'),
  (text) => text.replace(/[\t\n\r]/g, ''),
];

export const DECODERS: readonly Decoder[] = [...ROUND, toBytes, toCharacters];

/**
 * What `querystring.unescape` does to text that has a malformed escape anywhere: it cuts each character to its low byte.
 * A NUL that comes about this way is left out, since common characters such as U+4E00 give one.
 */
export const cutToBytes: Decoder = (text) => fromUtf8(toBytes(text)).replaceAll('\0', '\ufffd');

export function isMalformed(text: string): boolean {
  try {
    decodeURIComponent(text);
    return false;
  } catch {
    return true;
  }
}

const MOST_LAYERS = 6;

/** The name that a path stands for, with each layer of encoding undone. */
export function fullyDecoded(path: string): string {
  for (let layer = 0; layer < MOST_LAYERS; layer++) path = ROUND.reduce((text, decode) => decode(text), path);
  return path;
}
