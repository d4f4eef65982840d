// However a server decodes a URL that the policies let through, it stays in its folder and has a path that they foresaw.
import assert from 'node:assert/strict';
import path from 'node:path';
import querystring from 'node:querystring';
import { grammar, orNothing, product } from '../support.mjs';

const { climbs, pathsOf } = product('policies/ready-made/url-decoding');

export const seeds = ['/a/b.c?d=.', '/%2e/%252e/a%2fb', '/a/.%c0%ae./%u002e', '/%ef%bc%8e/%E2%80%A4a', '/a..b/.../c'];
export const words = [...'. .. / \\ % %2e %2f %5c %25 %09 %0a %20 %c0 %cc%87 %u 2e 25 ? # ; = ． ‥'.split(' '), '\t'];
export const generate = grammar(
  {
    start: ['‹other›‹dot›‹dot›‹slash›‹other›', '‹other›/‹dot›‹other›‹dot›'],
    // Some have a dot as their low byte, or have low bytes that spell a look-alike.
    dot: ['.', '‹p›2e', '‹p›u002e', '‹p›ef‹p›bc‹p›8e', '．', 'Į', 'I‹p›cc‹p›a8', 'ǯƼƎ', 'ï¼‹p›8e', '‹p›²e'],
    slash: ['/', '', '‹p›2f', '‹p›5c', '／', '‹p›c4‹p›af'],
    p: ['%', '%', '%', '‹p›25', '％', 'ĥ', '‹p›u0025'],
    other: ['', '', '', 'a', 'À', '=', '?', '‹p›', '‹p›c3', '‹p›09', '‹other›‹other›'],
  },
  4,
);

const ROUNDS = 4;
const withoutQuery = (url) => url.replace(/[?#].*/s, '');
const DECODERS = [
  (url) => url,
  (url) => decodeURIComponent(url),
  (url) => querystring.unescape(url),
  (url) => unescape(url),
  (url) => url.normalize('NFKC'),
  withoutQuery,
];

export function check(text) {
  const url = `/${text}`;
  if (climbs(url)) return false;
  const paths = pathsOf(url);
  if (url.length > 2000) return false;
  let readings = [url];
  for (let round = 0; round < ROUNDS; round++) {
    readings = [
      ...new Set(readings.flatMap((each) => DECODERS.flatMap((decode) => orNothing(() => decode(each)) ?? []))),
    ];
  }
  for (const reading of readings) {
    const places = [
      path.posix.join('/srv/www/', reading),
      path.win32.join('/srv/www/', reading).replaceAll('\\', '/'),
      new URL(`http://host/srv/www/${reading}`).pathname,
    ];
    for (const place of places) assert.match(place, /^\/srv\/www(\/|$)/, `read as ${JSON.stringify(reading)}`);
    // No file has a NUL in its name.
    const named = withoutQuery(reading);
    assert.ok(!paths || named.includes('\0') || paths.includes(named), `${JSON.stringify(named)} is not foreseen`);
  }
  return true;
}
