const express = require('express');

const app = express();
app.get('/', (request, response) => response.json({ hello: 'world' }));
app.get('/stall', (request, response) => response.json(/^(a+)+$/.test(`${'a'.repeat(50)}!`)));
const server = app.listen(0, '127.0.0.1', () => console.log(`port ${server.address().port}`));
