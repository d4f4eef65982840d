// Installed as the package `notes`. Its flaw is to trust the names and URLs that it is given.
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');
const { text } = require('node:stream/consumers');

exports.read = (name) => fs.promises.readFile(path.join('notes', name), 'utf8');
exports.readSync = (name) => fs.readFileSync(path.join('notes', name), 'utf8');
exports.fetch = async (url) => (await fetch(url)).text();
exports.download = (url) => new Promise((resolve, reject) => http.get(url, resolve).on('error', reject)).then(text);
