import type { OutgoingHttpHeader, ServerResponse } from 'node:http';
import { type BuiltPolicy, Policy, invalidPolicy } from '../policy.js';
import { takeHeaders } from './head-arguments.js';
import { checkList, checkOptions } from './options.js';

export interface SecureCookiesOptions {
  /** Added to cookies that set none. */
  sameSite?: 'Strict' | 'Lax' | 'None';
  /** Cookies that do not get HttpOnly, such as a CSRF token that the page must read. */
  readableByScripts?: readonly string[];
}

/** Marks each cookie Secure and HttpOnly, on the responses that the library handles. */
export function secureCookies(options: SecureCookiesOptions = {}): BuiltPolicy {
  checkOptions('secureCookies', options, ['sameSite', 'readableByScripts']);
  const { sameSite, readableByScripts = [] } = options;
  checkList('readableByScripts', readableByScripts, 'XSRF-TOKEN');
  if (![undefined, 'Strict', 'Lax', 'None'].includes(sameSite)) {
    throw invalidPolicy("The sameSite of secureCookies() must be 'Strict', 'Lax' or 'None'.");
  }

  function harden(cookie: unknown): string {
    const [name = '', ...attributes] = String(cookie)
      .split(';')
      .map((part) => part.split('=', 1)[0]!.trim());
    const wanted = ['Secure', !readableByScripts.includes(name) && 'HttpOnly', sameSite && `SameSite=${sameSite}`];
    const has = (wish: string): boolean =>
      attributes.some((each) => each.toLowerCase() === wish.split('=')[0]!.toLowerCase());
    return [cookie, ...wanted.filter((wish) => wish && !has(wish))].join('; ');
  }
  const hardenAll = (header: OutgoingHttpHeader): string[] => [header].flat().map(harden);

  return new Policy()
    .before('ServerResponse.writeHead')
    .do((response: ServerResponse, args) => {
      if (response.headersSent) return;
      const set = response.getHeader('set-cookie');
      if (set !== undefined) response.setHeader('Set-Cookie', hardenAll(set));
      const given = takeHeaders(args) ?? {};
      for (const [name, value] of Object.entries(given)) {
        if (value !== undefined && name.toLowerCase() === 'set-cookie') given[name] = hardenAll(value);
      }
    })
    .build();
}
