// A client writes the left of a forwarded header and proxies append to it, so everything here reads from the right:
// nothing that the client wrote, such as an open quote, can change how a proxy's part is understood.

/** The index of the last `separator` before `end` that is outside quotes, or -1. */
function lastSeparator(text: string, separator: string, end: number): number {
  let quoted = false;
  for (let at = end - 1; at >= 0; at--) {
    if (text[at] === '"' && !(quoted && text[at - 1] === '\\')) quoted = !quoted;
    else if (text[at] === separator && !quoted) return at;
  }
  return -1;
}

/** The `for` of one element of RFC 7239's Forwarded header. */
function forParameter(element: string): string {
  for (let end = element.length; end > 0;) {
    const start = lastSeparator(element, ';', end);
    const value = /^for="?([^"]*)"?$/i.exec(element.slice(start + 1, end).trim())?.[1];
    if (value !== undefined) return value;
    end = start;
  }
  return '';
}

/** The nearest hop that `isProxy` does not accept, or undefined if it accepts them all. */
export function nearestClient(header: string, value: string, isProxy: (hop: string) => boolean): string | undefined {
  for (let end = value.length; end > 0;) {
    const start = lastSeparator(value, ',', end);
    const element = value.slice(start + 1, end).trim();
    end = start;
    // RFC 9110 has a recipient ignore the empty elements of a list.
    if (element === '') continue;
    const hop = header === 'forwarded' ? forParameter(element) : element;
    if (!isProxy(hop)) return hop;
  }
  return undefined;
}
