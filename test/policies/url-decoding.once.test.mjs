import assert from 'node:assert/strict';
import querystring from 'node:querystring';
import { test } from 'node:test';
import { internal } from './support.mjs';

const { climbs } = internal('ready-made/url-decoding.js');

test('a look-alike dot whose bytes are escaped to different depths still climbs', () => {
  const url = '/%2e%25ef%bc%8e';
  assert.equal(querystring.unescape(unescape(url)).normalize('NFKC'), '/..');
  assert.equal(climbs(url), true);
  assert.equal(climbs('/caf%25C3%25A9/100%2525.txt'), false);
});
