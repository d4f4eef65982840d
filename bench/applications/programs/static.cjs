// Express serves a 4 KB file from disk.
const path = require('node:path');
const express = require('express');

const app = express().use(express.static(path.resolve('public')));
const server = app.listen(0, '127.0.0.1', () => console.log(`port ${server.address().port}`));
