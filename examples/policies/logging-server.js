// The library believes that it keeps access.log, and the file never appears.
const http = require('node:http');
const path = require('node:path');
const { safeRequire } = require('stanchion');

const st = safeRequire('./logging-st.js', require('./policies/all.js'));

const server = http.createServer(st(path.join(__dirname, 'public'), path.join(__dirname, 'access.log')));
server.listen(process.env.PORT ?? 1337, '127.0.0.1', () => console.log(`port ${server.address().port}`));
