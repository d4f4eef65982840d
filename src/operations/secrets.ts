// Masks what may be a secret in an event, before that leaves the process. It goes by the look of the text alone.
import type { StanchionEvent } from '../kernel/events.js';
import { mayBeToken, pathWithoutTokens } from './route-name.js';

const MASK = '***';
/** No log shows more of a line than this, and it bounds the work of the patterns. */
const MAX_LINE = 1000;

/** A password may hold any character. In the last form the text was cut before the `@`, and no port follows the colon. */
const URL_CREDENTIALS = /(?<=:\/\/)(?:[^\s/:[]*:(?!\d+\/)\S*(?=@)|[^\s/]+(?=@)|[^\s/:[]*:(?!\d+\b|\/)[^\s'")]+)/g;
/** A stack frame has its line and column after the URL. */
const QUERY_VALUE = /([?&#][^\s=?&#]+=)[^\s&#'"]+?(?=:\d+:\d+\)?$|[\s&#'"]|$)/g;
const NAMED_SECRET = /((?:pass(?:word|wd)?|pwd|secret|token|key)(?:=['"]?|": ?"))(?:(?<=")[^"]+|[^\s&#;'"]+)/gi;
/** In "Basic authentication failed", a plain word follows the scheme. */
const AUTHORIZATION = /\b((?:[Bb]earer|Basic) )(?![A-Z]?[a-z]{1,15}(?![\w+/=~-]))[\w+/=.~-]+/g;
const RUN_OF_NAME_CHARACTERS = /[\w+-]+(?:\.[\w+-]+)*=*/g;

/** Such as `ECONNREFUSED`, `HTTP2`, `findUserByIdAndUpdate`, a number, or the `31T06` of a time. */
function isName(part: string): boolean {
  if (/^(?:[A-Z]{1,15}\d?|\d{1,4}Z?|\d\dT\d\d)$/.test(part)) return true;
  const isMostlySmall = part.replace(/[^A-Z]/g, '').length <= part.length / 3;
  return /^[A-Za-z]*$/.test(part) && isMostlySmall && !/[a-z]{16}/.test(part);
}

/** A message holds more kinds of name than a request's path does, so those are taken out before the same test. */
function maskToken(run: string): string {
  const rest = run.split(/[-_.]/).filter((part) => !isName(part));
  return mayBeToken(rest.join('-')) ? MASK : run;
}

const maskUrls = (line: string): string =>
  line.slice(0, MAX_LINE).replace(URL_CREDENTIALS, MASK).replace(QUERY_VALUE, `$1${MASK}`);

export const maskMessage = (message: string): string =>
  maskUrls(message)
    .replace(NAMED_SECRET, `$1${MASK}`)
    .replace(AUTHORIZATION, `$1${MASK}`)
    .replace(RUN_OF_NAME_CHARACTERS, maskToken);

/** The first line is the error's message. The others name files, which must stay as they are to be found. */
const maskStack = (stack: string): string =>
  stack
    .split('\n')
    .map((line, index) => (index === 0 ? maskMessage(line) : maskUrls(line)))
    .join('\n');

/** The event as it may leave the process. Only a crash and an exit quote an error that is not Stanchion's own. */
export function withoutSecrets(event: StanchionEvent): StanchionEvent {
  const { type, request, message, stack } = event;
  const masked = { ...event };
  if (request) masked.request = { ...request, path: pathWithoutTokens(request.path) };
  if (type !== 'crash' && type !== 'exit') return masked;
  masked.message = maskMessage(message);
  if (typeof stack === 'string') masked.stack = maskStack(stack);
  return masked;
}
