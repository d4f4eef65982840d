const dns = require('node:dns');
const { once } = require('node:events');
const http = require('node:http');
const net = require('node:net');
const { viaCallback } = require('./forms.cjs');

module.exports = {
  'dns.lookup': { run: () => viaCallback(dns.lookup, 'tarpit.test') },
  'dns.lookup of all addresses': { run: () => viaCallback(dns.lookup, 'tarpit.test', { all: true, family: 6 }) },
  'dns.lookupService': { run: () => viaCallback(dns.lookupService, '127.9.9.9', 80) },
  'dns.promises.lookup': { run: () => dns.promises.lookup('tarpit.test') },
  'dns.promises.lookupService': { run: () => dns.promises.lookupService('127.9.9.9', 80) },
  'net.connect': { run: () => once(net.connect(80, 'tarpit.test'), 'connect') },
  'http.get': { run: () => once(http.get('http://tarpit.test/'), 'response') },
};
