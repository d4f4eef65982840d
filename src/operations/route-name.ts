// Turns the path of a request into something that is safe to log, and that is the same for every user of one route.

const ID = /^(\d+|[\da-f]{8}-[\da-f-]{27}|(?=.*\d)[\da-z_]{20,})$/i;
/** A token that is shorter than this cannot be told from a name. */
const SHORTEST_TOKEN = 16;
const WORD_BOUNDARY = /[-_.]|(?=[A-Z])/;
const WORD = /^(?:[A-Z]?[a-z]{2,15}\d?|[a-z]?|v?\d{1,4})$/;

/** `password-reset-form` and `getUserPreferences` are made of words. Any other long segment may be a secret. */
export const mayBeToken = (segment: string): boolean =>
  segment.length >= SHORTEST_TOKEN && !segment.split(WORD_BOUNDARY).every((word) => WORD.test(word));

function replaceSegments(path: string, isId: (segment: string) => boolean): string {
  const segments = path.split('/').map((segment) => (isId(segment) ? ':id' : segment));
  return segments.join('/');
}

/** Whoever reads a log must not be able to follow `/reset/TOKEN`. */
export const pathWithoutTokens = (path: string): string => replaceSegments(path, mayBeToken);

/** `/users/42` and `/users/43` are one route. */
export const routeName = (method: string, path: string): string =>
  `${method} ${replaceSegments(path, (segment) => ID.test(segment) || mayBeToken(segment))}`;
