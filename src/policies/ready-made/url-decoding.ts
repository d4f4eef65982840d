const MAX_ROUNDS = 6;

const fromHex = (_match: string, digits: string): string => String.fromCharCode(Number.parseInt(digits, 16));

/** Lenient decoders read these too-long UTF-8 forms as the ASCII character in their last bits. */
const OVERLONG = /[\xc0\xc1][^]|(?:\xe0|\xf0\x80|\xf8\x80\x80|\xfc\x80\x80\x80)[\x80\x81][\x80-\xbf]/g;
const shortForm = (bytes: string): string =>
  String.fromCharCode(((bytes.charCodeAt(bytes.length - 2) & 1) << 6) | (bytes.charCodeAt(bytes.length - 1) & 0x3f));

const MULTIBYTE = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}/g;
const fromUtf8 = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();

function decodeOnce(text: string): string {
  return text
    .replace(/%u([\da-f]{4})/gi, fromHex)
    .replace(/%([\da-f]{2})/gi, fromHex)
    .replace(OVERLONG, shortForm)
    .replace(MULTIBYTE, fromUtf8)
    .normalize('NFKC')
    .replace(/[\u2044\u2215\u2216]/g, '/')
    .replace(/[\t\n\r]/g, '');
}

/**
 * A URL as the most trusting server would read it: with every layer of percent-encoding, malformed UTF-8 and
 * look-alike characters undone. Undefined if it has more layers than any honest URL.
 */
export function fullyDecoded(url: string): string | undefined {
  if (!/[^ -$&-~]/.test(url)) return url;
  for (let round = 0, text = url; round < MAX_ROUNDS; round++) {
    const decoded = decodeOnce(text);
    if (decoded === text) return text;
    text = decoded;
  }
  return undefined;
}

/** Two dots count after a mount point's name too: a server mounted at `/files` reads `/files../x` as `../x`. */
// oxlint-disable-next-line no-control-regex
const CLIMBS = /\.\. *[\\/]|[\\/]\.{2,} *(?:$|[?#;])|\0/;

export function climbs(url: string): boolean {
  const decoded = fullyDecoded(url);
  return decoded === undefined || CLIMBS.test(decoded) || (decoded !== url && CLIMBS.test(url));
}
