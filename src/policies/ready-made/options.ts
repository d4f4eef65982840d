import { suggest } from '../../config/suggest.js';
import { invalidPolicy } from '../policy.js';

/** A misspelt option would silently leave its default in force. */
export function checkOptions(policy: string, options: unknown, known: string[]): void {
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw invalidPolicy(`${policy}() takes an object. Its options are ${known.join(', ')}.`);
  }
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown) throw invalidPolicy(`${policy}() has no option "${unknown}". ${suggest(unknown, known)}`);
}

export function checkList(what: string, list: unknown, example: string): asserts list is string[] {
  if (Array.isArray(list) && list.every((item) => typeof item === 'string')) return;
  throw invalidPolicy(`${what} must be a list of strings, such as ['${example}'].`);
}

/** A URL that a file server answers with 404. */
export const BLOCKED_URL = '/blocked-by-policy';

export function checkReplacement(policy: string, url: unknown): void {
  if (typeof url === 'string' && url.startsWith('/')) return;
  throw invalidPolicy(`The replacement of ${policy}() must be a URL path, such as '${BLOCKED_URL}'.`);
}
