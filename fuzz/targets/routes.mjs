// A route and a URL, on two lines. No spelling that `new URL` resolves into a route may escape its smaller budget.
import assert from 'node:assert/strict';
import { orNothing, product, unlessRefused } from '../support.mjs';

const { parseConfig } = product('config/file');
const { routeBudgets } = product('operations/budgets/routes');

export const seeds = [
  '/a/:id/*\n/a/1/b?x=/..',
  'GET /a/b\n/x/%2e%2e/A\\b#c',
  '/a\nhttp://host/./a/',
  '/a/b\n/a//../b',
  '/é\n/%C3%A9',
];
export const words = ['/', '//', '\\', '..', '.', '%2e', '%2f', '%', '?', '#', ':id', '*', 'a', 'b', 'http://', '@'];

const decoded = (segment) => (orNothing(() => decodeURIComponent(segment)) ?? segment).toLowerCase();

function fits(pattern, pathname) {
  const segments = pathname.split('/').filter(Boolean).map(decoded);
  const fixed = pattern.filter((part) => part !== '*');
  if (fixed.length < pattern.length ? segments.length < fixed.length : segments.length !== fixed.length) return false;
  return fixed.every((part, at) => part.startsWith(':') || decoded(part) === segments[at]);
}

export function check(text) {
  const [route, url = ''] = text.split('\n');
  const config = unlessRefused(() => parseConfig(JSON.stringify({ timeouts: { routes: { [route]: '5ms' } } }), '/c'));
  if (!config) return false;
  const { routes } = config.timeouts;
  const [{ method = 'GET', segments }] = routes;
  const [tight, loose] = [1000, 1].map((defaultMs) => routeBudgets(routes, defaultMs)(method, url));
  // Node's HTTP parser lets only these through.
  const resolved = /^(\/|https?:\/\/)[!-~]*$/.test(url) && orNothing(() => new URL(url, 'http://host').pathname);
  if (!resolved) return false;
  if (fits(segments, resolved)) assert.equal(tight, 5, `${resolved} escapes the smaller budget`);
  else assert.equal(loose, 1, `${resolved} gains the larger budget`);
  return true;
}
