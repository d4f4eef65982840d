// Serves secret.txt to anyone who asks for /%2e%2e/secret.txt, unless it runs under `stanchion run`.
const http = require('node:http');
const path = require('node:path');
const st = require('st');

const server = http.createServer(st(path.join(__dirname, 'public')));
server.listen(process.env.PORT ?? 1337, '127.0.0.1', () => console.log(`port ${server.address().port}`));
