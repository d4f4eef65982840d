import { BURN } from '../../support/burn.mjs';

/** A server with flaws in CommonJS, an ES module and a task. It has a TCP port too, and with WORKERS is a cluster. */
export const FLAWED = {
  'node_modules/library/index.js': `exports.matches = (text) => /^(x+)+$/.test(text); // <b>backtracks</b>`,
  'a folder/module.mjs': `export const matches = (text) => /^(x+)+$/.test(text);`,
  'app.cjs': `const cluster = require('cluster'), { promisify } = require('util');
    const burn = ${BURN};
    const text = (size) => 'x'.repeat(size) + '?';
    const routes = {
      '': () => {},
      burn,
      common: (size) => require('library').matches(text(size)),
      module: async (size) => (await import('./a folder/module.mjs')).matches(text(size)),
      hash: (rounds) => promisify(require('crypto').pbkdf2)('a', 'b', rounds, 32, 'sha256'),
      unban: (last) => require('stanchion/operations').unban('127.0.0.' + last),
      exit: () => setImmediate(process.exit),
    };
    const burnForData = (socket) => socket.on('error', () => {}).on('data', () => { burn(40); socket.write('.'); });
    async function handle(request, response) {
      const [, name, size] = request.url.split(/[/?]/);
      if (name === 'metrics') return response.end(require('stanchion/operations').prometheusText());
      response.setHeader('pid', process.pid);
      try { await routes[name](Number(size)); response.end('served'); } catch (error) {
        response.writeHead(503).end(String(error.refused ?? error.budgetMs ?? error.name));
      }
    }
    if (process.env.WORKERS && cluster.isPrimary) {
      let listening = 0;
      cluster.on('message', () => console.log('the program saw a message'));
      cluster.on('listening', (_, { port }) => ++listening === 2 && console.log('port', port));
      cluster.fork(), cluster.fork();
    } else {
      const server = require('http').createServer(handle).on('upgrade', (_, socket) => burnForData(socket).write('.'));
      server.listen(0, '127.0.0.1', () => cluster.isPrimary && require('net').createServer(burnForData).listen(0, '127.0.0.1', function () {
        console.log('tcp', this.address().port, 'port', server.address().port);
      }));
    }`,
};
