// The same server, shielded in code. It needs no launcher.
const http = require('node:http');
const path = require('node:path');
const { safeRequire } = require('stanchion');

const st = safeRequire('st', require('./policies/all.js'));

const server = http.createServer(st(path.join(__dirname, 'public')));
server.listen(process.env.PORT ?? 1337, '127.0.0.1', () => console.log(`port ${server.address().port}`));
