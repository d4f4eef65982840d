// The HTTP client of the apps' workloads. Any answer but a success fails the run.
import assert from 'node:assert/strict';

/** Gives `send(method, url, body, headers)` for one port. Objects go out as JSON, and JSON comes back parsed. */
export function clientFor(port, usualHeaders = {}) {
  return async (method, url, body, headers = {}) => {
    const isJson = body !== undefined && !Buffer.isBuffer(body);
    const response = await fetch(`http://127.0.0.1:${port}${url}`, {
      method,
      headers: { ...(isJson && { 'content-type': 'application/json' }), ...usualHeaders, ...headers },
      body: isJson ? JSON.stringify(body) : body,
      signal: AbortSignal.timeout(60_000),
    });
    const bytes = Buffer.from(await response.arrayBuffer());
    assert.ok(response.ok, `${method} ${url} gave ${response.status}: ${bytes.subarray(0, 500)}`);
    return /json/.test(response.headers.get('content-type')) ? JSON.parse(bytes) : bytes;
  };
}
