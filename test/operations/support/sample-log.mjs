const START = Date.parse('2030-01-01T00:00:00Z');

export const line = (seconds, type, fields) =>
  `${JSON.stringify({ v: 1, time: new Date(START + seconds * 1000).toISOString(), type, message: type, ...fields })}\n`;

export const timeout = (seconds, path, location, fields) =>
  line(seconds, 'timeout', {
    kind: 'callback',
    budgetMs: 1000,
    enforced: true,
    location,
    request: { method: 'GET', path },
    ...fields,
  });

const request = (path) => ({ method: 'GET', path });
const crash = { name: 'TypeError', package: 'qs', location: '/srv/node_modules/qs/parse.js:9', enforced: true };
const leak = { kind: 'resident', limitBytes: 2 ** 29, leak: true };

/** Crashes, memory errors and deaths. Process 7 leaks and aborts, and process 8 leaks and is heard of no more. */
export const faultLog = [
  line(10, 'crash', { ...crash, request: request('/items/1') }),
  line(11, 'crash', { ...crash, request: request('/items/2'), enforced: false }),
  line(11, 'exit', { message: 'exited after a TypeError', stack: 'TypeError\n    at f (/srv/app.js:3:1)', pid: 6 }),
  line(20, 'memory', { kind: 'heap', location: '/srv/app.js:20', enforced: true, request: request('/zip') }),
  line(20, 'memory', { kind: 'heap', location: '/srv/app.js:20', repeat: true, request: request('/zip') }),
  line(30, 'suppressed', {
    groups: [
      { type: 'crash', location: crash.location, request: request('/items/3'), count: 5 },
      { type: 'memory', kind: 'resident', count: 2 },
    ],
  }),
  line(40, 'unanswered', { status: 503, request: request('/orders') }),
  line(50, 'memory', { ...leak, pid: 8 }),
  line(60, 'memory', { ...leak, pid: 7 }),
  line(61, 'exit', { message: 'aborted: out of memory', cause: 'outOfMemory', pid: 7 }),
].join('');

/** An hour of a made-up server: 41 timeouts, 30 of them only counted, and 3 denials. */
export const sampleLog = [
  line(0, 'permissions', {
    grants: {
      st: { read: ['/srv/public', '/srv/old'] },
      axios: { net: ['api.example.com:443'], env: ['HTTP_PROXY'] },
      ejs: { eval: true },
    },
  }),
  line(1, 'grant-used', { package: 'st', permission: 'read', grant: '/srv/public' }),
  line(2, 'grant-used', { package: 'ejs', permission: 'eval', grant: true }),
  ...Array.from({ length: 10 }, (_, n) =>
    timeout(600 + n * n * 9, `/users/${n}`, '/srv/node_modules/ms/index.js:53', { package: 'ms' }),
  ),
  timeout(610, '/users/1', '/srv/node_modules/ms/index.js:53', { package: 'ms', repeat: true }),
  timeout(3000, '/export', undefined, { kind: 'task', stack: 'TimeoutError\n    at save (/srv/app.js:7:3)' }),
  line(1800, 'suppressed', {
    count: 30,
    groups: [
      { type: 'timeout', kind: 'callback', package: 'ms', location: '/srv/node_modules/ms/index.js:53', count: 30 },
    ],
  }),
  line(900, 'denial', {
    package: 'st',
    permission: 'read',
    resource: '/srv/secret.txt',
    enforced: true,
    remedy: 'To allow it, add to permissions.packages: "st": { "read": ["./secret.txt"] }',
    grant: { holder: 'st', permission: 'read', entry: './secret.txt' },
  }).repeat(3),
  line(901, 'ban', { client: '192.0.2.66' }),
  line(911, 'refused', { count: 1234 }),
  line(950, 'from-the-future'),
  line(3600, 'durations', {
    budgetMs: 1000,
    boundsMs: [1, 4, 16, 64, 256, 1024, 4096],
    counts: [90_000, 9000, 995, 5, 0, 0, 40],
  }),
].join('');
