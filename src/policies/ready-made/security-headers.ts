import type { ServerResponse } from 'node:http';
import { type BuiltPolicy, Policy, invalidPolicy } from '../policy.js';
import { takeHeaders } from './head-arguments.js';

const CONTENT_SECURITY_POLICY = [
  "default-src 'self'",
  "base-uri 'self'",
  "font-src 'self' https: data:",
  "form-action 'self'",
  "frame-ancestors 'self'",
  "img-src 'self' data:",
  "object-src 'none'",
  "script-src 'self'",
  "script-src-attr 'none'",
  "style-src 'self' https: 'unsafe-inline'",
  'upgrade-insecure-requests',
];

/** The headers and values that helmet 8 sends by default. */
const DEFAULTS: Record<string, string> = {
  'Content-Security-Policy': CONTENT_SECURITY_POLICY.join(';'),
  'Cross-Origin-Opener-Policy': 'same-origin',
  'Cross-Origin-Resource-Policy': 'same-origin',
  'Origin-Agent-Cluster': '?1',
  'Referrer-Policy': 'no-referrer',
  'Strict-Transport-Security': 'max-age=31536000; includeSubDomains',
  'X-Content-Type-Options': 'nosniff',
  'X-DNS-Prefetch-Control': 'off',
  'X-Download-Options': 'noopen',
  'X-Frame-Options': 'SAMEORIGIN',
  'X-Permitted-Cross-Domain-Policies': 'none',
  'X-XSS-Protection': '0',
};

function chosenHeaders(changes: Record<string, string | boolean>): [name: string, value: string][] {
  if (typeof changes !== 'object' || changes === null || Array.isArray(changes)) {
    throw invalidPolicy("securityHeaders() takes an object, such as { 'X-Frame-Options': 'DENY' }.");
  }
  const headers = new Map(Object.entries(DEFAULTS).map((header) => [header[0].toLowerCase(), header]));
  for (const [name, value] of Object.entries(changes)) {
    const key = name.toLowerCase();
    if (typeof value === 'boolean' && headers.has(key)) {
      if (!value) headers.delete(key);
    } else if (typeof value === 'string' && /^[\w!#$%&'*+.^`|~-]+$/.test(name) && /^[\t -~]+$/.test(value)) {
      headers.set(key, [name, value]);
    } else {
      throw invalidPolicy(
        `securityHeaders() cannot use that "${name}". Give a header's name and one line of ASCII, ` +
          `or false for one of: ${Object.keys(DEFAULTS).join(', ')}.`,
      );
    }
  }
  return [...headers.values()];
}

/**
 * Adds HSTS, a content security policy and the other usual headers to each response that the library handles, and
 * removes `X-Powered-By`. A header that the response has already is kept. `changes` adds or changes headers, or drops
 * one with `false`.
 */
export function securityHeaders(changes: Record<string, string | boolean> = {}): BuiltPolicy {
  const headers = chosenHeaders(changes);
  return new Policy()
    .before('ServerResponse.writeHead')
    .do((response: ServerResponse, args) => {
      if (response.headersSent) return;
      const given = takeHeaders(args) ?? {};
      for (const name of Object.keys(given)) if (name.toLowerCase() === 'x-powered-by') delete given[name];
      response.removeHeader('x-powered-by');
      for (const [name, value] of headers) if (!response.hasHeader(name)) response.setHeader(name, value);
    })
    .build();
}
