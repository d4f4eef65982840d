// The server that most tests protect. With WORKERS set, it is a cluster.
const cluster = require('node:cluster');
const http = require('node:http');

function stall() {
  return /^(a+)+$/.test(`${'a'.repeat(50)}!`);
}

function swallowStall() {
  try {
    stall();
  } catch (error) {
    if (error.code !== 'ERR_STANCHION_TIMEOUT') throw error;
    return 'caught';
  }
}

let served = 0;
const routes = {
  '/': () => `${process.pid}`,
  '/served': () => `${served}`,
  '/stall': stall,
  '/caught': swallowStall,
  '/awaited': () => new Promise((resolve) => setTimeout(resolve, 1)).then(swallowStall),
  '/bans': () => JSON.stringify(require('stanchion/operations').listBans()),
  '/unban': (query) => `${require('stanchion/operations').unban(query.get('client'))}`,
  '/metrics': () => require('stanchion/operations').prometheusText(),
  '/exit': () => void setImmediate(process.exit),
};

function handle(request, response) {
  served++;
  const { pathname, searchParams } = new URL(request.url, 'http://localhost');
  const body = routes[pathname](searchParams);
  if (body instanceof Promise) body.then((text) => response.end(text));
  else response.end(body);
}

if (process.env.WORKERS && cluster.isPrimary) {
  cluster.on('message', (_, message) => console.log(`the program saw ${JSON.stringify(message)}`));
  cluster.on('exit', () => cluster.fork());
  let listening = 0;
  cluster.on('listening', (_, { port }) => {
    if (++listening >= process.env.WORKERS) console.log(`port ${port} after ${listening} workers`);
  });
  for (let count = 0; count < process.env.WORKERS; count++) cluster.fork();
} else {
  const server = http.createServer(handle).on('upgrade', (_, socket) => socket.end('HTTP/1.1 200 OK\r\n\r\n'));
  const ready = () => cluster.isPrimary && console.log(`port ${server.address().port ?? 0}`);
  server.listen(process.env.SOCKET ? { path: process.env.SOCKET } : { port: 0, host: '127.0.0.1' }, ready);
}
