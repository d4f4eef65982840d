// A URL that pathTraversalFilter lets through stays in its folder, however a server decodes it.
import assert from 'node:assert/strict';
import path from 'node:path';
import querystring from 'node:querystring';
import { orNothing, product } from '../support.mjs';

const { climbs } = product('policies/ready-made/url-decoding');

export const seeds = ['/a/b.c?d=.', '/%2e/%252e/a%2fb', '/a/.%c0%ae./%u002e', '/%ef%bc%8e/%E2%80%A4a', '/a..b/.../c'];
export const words = [...'. .. / \\ % %2e %2f %5c %25 %09 %0a %20 %c0 %cc%87 %u 2e 25 ? # ; ． ‥'.split(' '), '\t'];

const DECODERS = [
  (url) => url,
  (url) => decodeURIComponent(url),
  (url) => querystring.unescape(url),
  (url) => unescape(url),
  (url) => url.normalize('NFKC'),
  (url) => url.replace(/[?#].*/s, ''),
];

export function check(text) {
  const url = `/${text}`;
  if (climbs(url) || url.length > 2000) return false;
  let readings = [url];
  for (let round = 0; round < 3; round++) {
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
  }
  return true;
}
