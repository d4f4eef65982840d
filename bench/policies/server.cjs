// node server.cjs st|express VARIANT
const http = require('node:http');
const path = require('node:path');

const [framework, variant] = process.argv.slice(2);
const folder = path.resolve('public');

function load(name) {
  if (variant === 'plain') return require(name);
  const { Policy, safeRequire } = require('stanchion');
  const upper = [require('./policies/repair-traversal.js'), require('./policies/add-hsts.js')];
  // st writes nothing, so the lower bound also checks each file that it opens or streams.
  const lower = [require('./policies/drop-writes.js')];
  for (const member of ['fs.open', 'fs.createReadStream']) {
    lower.push(
      new Policy()
        .before(member)
        .if((_fs, [file]) => !file.startsWith(folder))
        .deny(),
    );
  }
  const policies = { upper, both: [upper, lower], membrane: [upper, lower, new Policy({ membrane: true })] };
  return safeRequire(name, policies[variant]);
}

const handler =
  framework === 'st' ? load('st')(folder) : load('express')().get('/file.html', (_req, res) => res.json({ ok: true }));
const server = http.createServer(handler);
server.keepAliveTimeout = 0;

let served = 0;
server.on('request', () => {
  if (++served % 100_000 !== 0 || !globalThis.gc) return;
  globalThis.gc();
  const { heapUsed, rss } = process.memoryUsage();
  console.log(`after ${served} heap ${heapUsed} rss ${rss}`);
});
server.listen(0, '127.0.0.1', () => console.log(`port ${server.address().port}`));
