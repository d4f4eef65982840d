const path = require('node:path');
const express = require('express');
const log = require('pino')({ level: 'warn' });
require('axios');

const app = express();
app.get('/json', (request, response) => {
  log.debug({ url: request.url }, 'request');
  response.json({ id: 1, name: 'stanchion', tags: ['a', 'b', 'c'] });
});
app.use(express.static(path.resolve('public')));

const server = app.listen(0, '127.0.0.1', () => {
  console.log(`port ${server.address().port}`);
});
