import type { RouteBudget } from '../../config/sections/operations.js';

/** Routers differ on case, escapes and doubled slashes, so no such spelling may lead out of a route's budget. */
function canonical(segment: string): string {
  try {
    return decodeURIComponent(segment).toLowerCase();
  } catch {
    return segment.toLowerCase();
  }
}

function withoutDots(segments: string[]): string[] {
  const kept: string[] = [];
  for (const segment of segments) {
    if (segment === '..') kept.pop();
    else if (segment !== '.') kept.push(segment);
  }
  return kept;
}

const segmentsOf = (path: string): string[] => path.split('/').filter(Boolean).map(canonical);
const isParameter = (segment: string): boolean => segment.startsWith(':');

/** Sorts the more specific first: a literal before a parameter before `*`, from the left, and then by method. */
function rank({ method, segments }: RouteBudget): string {
  const kinds = segments.map((segment) => (segment === '*' ? 'd' : isParameter(segment) ? 'c' : 'b'));
  return `${kinds.join('')}a${method === 'HEAD' ? 0 : method ? 1 : 2}`;
}

function matches(route: RouteBudget, method: string, path: string[]): boolean {
  if (route.method && route.method !== method && !(route.method === 'GET' && method === 'HEAD')) return false;
  const open = route.segments.at(-1) === '*';
  const fixed = open ? route.segments.slice(0, -1) : route.segments;
  if (open ? path.length < fixed.length : path.length !== fixed.length) return false;
  return fixed.every((segment, at) => isParameter(segment) || canonical(segment) === path[at]);
}

/** Makes the function that gives a request's budget, which is `defaultMs` where no route matches. */
export function routeBudgets(routes: RouteBudget[], defaultMs: number): (method: string, url: string) => number {
  const ordered = routes.toSorted((a, b) => Number(rank(a) > rank(b)) - Number(rank(a) < rank(b)));
  return (method, url) => {
    const budgetOf = (path: string[], otherwise = defaultMs): number =>
      ordered.find((route) => matches(route, method, path))?.budgetMs ?? otherwise;
    const path = url.replace(/[?#].*/s, '').replace(/^[a-z][\w+.-]*:\/\/[^/]*/i, '');
    // Routers take a path as it is, or as `path.normalize` or `new URL` leaves it. It gets the smallest of the budgets.
    return Math.min(
      budgetOf(segmentsOf(path)),
      budgetOf(withoutDots(segmentsOf(path.replaceAll('\\', '/')))),
      budgetOf(segmentsOf(URL.parse(url, 'http://host')?.pathname ?? path)),
      // Some end the path at a semicolon. Others take it as text, so this reading counts only if it finds a route.
      path.includes(';') ? budgetOf(segmentsOf(path.replace(/;.*/s, '')), Infinity) : Infinity,
    );
  };
}
