const ID = /^(\d+|[\da-f]{8}-[\da-f-]{27}|(?=.*\d)[\da-z_]{20,})$/i;

/** `/users/42` and `/users/43` are one route. */
export function routeName(method: string, path: string): string {
  const segments = path.split('/').map((segment) => (ID.test(segment) ? ':id' : segment));
  return `${method} ${segments.join('/')}`;
}
