// A server with four common flaws. It knows nothing of Stanchion.
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');

const folder = process.argv[2];
const VALID_NAME = /^(\w+\.?)+$/; // Backtracks exponentially.

/** The client chooses how long the list is. */
function listPages(count) {
  const pages = [];
  for (let number = 1; number <= count; number++) pages.push({ number, lines: Array(500).fill('') });
  return JSON.stringify(pages);
}

const server = http.createServer((request, response) => {
  // A stray percent sign makes this throw.
  const name = decodeURIComponent(request.url.slice(1));
  if (name.startsWith('pages=')) return response.end(listPages(Number(name.slice(6))));
  if (!VALID_NAME.test(name)) return response.writeHead(400).end();
  // A FIFO in the folder holds a pool thread for ever.
  fs.readFile(path.join(folder, name), (error, content) => response.writeHead(error ? 500 : 200).end(content));
});

server.listen(0, '127.0.0.1', () => process.send(server.address().port));
