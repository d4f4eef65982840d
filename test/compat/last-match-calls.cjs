// Makes each call three times inside a request, and prints those after which the last match was another.
const fs = require('node:fs');
const http = require('node:http');

const nothing = () => {};
const load = (name) => require(`node:${name}`);
const bigList = Array.from({ length: 5000 }, (_, index) => ({ index, text: 'a'.repeat(2000) }));
const bigJson = JSON.stringify(bigList);

const BUILT_INS =
  'os path events stream crypto zlib dns net tls vm child_process fs/promises timers/promises perf_hooks';

const callsFor = (request, response, round, port) => ({
  'a match': () => /other/.test('other'),
  ...Object.fromEntries(BUILT_INS.split(' ').map((name) => [`require ${name}`, () => load(name)])),
  'require a file': () => require(`./module${round}.js`),
  'require it again': () => require(`./module${round}.js`),
  'require JSON': () => require(`./data${round}.json`),
  'require.resolve': () => require.resolve('./module1.js'),
  getBuiltinModule: () => process.getBuiltinModule('node:fs'),
  'JSON.parse': () => JSON.parse('{"a":[1]}'),
  'JSON.stringify': () => JSON.stringify({ a: [1] }),
  'large JSON.parse': () => JSON.parse(bigJson),
  'large JSON.stringify': () => JSON.stringify(bigList),
  Buffer: () => Buffer.concat([Buffer.from('abc'), Buffer.alloc(2 << 20), Buffer.allocUnsafe(9)]).toString('hex'),
  'large strings and arrays': () => ['a,'.repeat(1 << 20).split(','), 'a'.padEnd(1 << 20), Array(1 << 20).fill(0)],
  timers: () => [clearTimeout(setTimeout(nothing, 5)), clearInterval(setInterval(nothing, 5)), setImmediate(nothing)],
  ticks: () => [process.nextTick(nothing), queueMicrotask(nothing), load('timers/promises').setTimeout(1)],
  emit: () => [new (load('events'))().on('a', nothing).emit('a'), process.emit('a'), request.emit('a')],
  streams: () => load('stream').Readable.from(['a']).pipe(new (load('stream').PassThrough)()).end('b').destroy(),
  'reading process.env': () => [process.env.PATH, process.env.MISSING, 'HOME' in process.env],
  'changing process.env': () => [(process.env.ADDED = 'a'), delete process.env.ADDED],
  'copying process.env': () => ({ ...process.env }),
  clocks: () => [Date.now(), performance.now(), process.hrtime(), process.hrtime.bigint(), process.uptime()],
  os: () => [load('os').hostname(), load('os').tmpdir(), load('os').homedir(), load('os').cpus()],
  'fs.readFileSync': () => [fs.readFileSync(__filename), fs.readFileSync(__filename, 'utf8')],
  'fs.writeFileSync': () => [fs.writeFileSync('file', 'text'), fs.appendFileSync('file', 'more')],
  'fs.statSync': () => [fs.statSync('file'), fs.lstatSync('./file'), fs.existsSync('missing/../file')],
  'fs.openSync': () => fs.closeSync(fs.openSync('file', 'r+')),
  'a missing file': () => fs.readFileSync('missing'),
  'a device': () => fs.read(fs.openSync('/dev/zero'), Buffer.alloc(1), nothing),
  folders: () => [fs.mkdirSync('a/b', { recursive: true }), fs.readdirSync('a', { recursive: true })],
  'moving files': () => [fs.copyFileSync('file', 'a/c'), fs.renameSync('a/c', 'a/d'), fs.symlinkSync('d', 'a/e')],
  'fs.realpathSync': () => fs.realpathSync.native('a/e'),
  'fs.opendirSync': () => fs.opendirSync('a').closeSync(),
  'fs.rmSync': () => [fs.rmSync('a', { recursive: true }), fs.rmdirSync(fs.mkdtempSync('temp'))],
  'fs callbacks': () => [fs.readFile('file', nothing), fs.stat('file', nothing), fs.writeFile('other', 'a', nothing)],
  'fs promises': () => [fs.promises.readFile('file'), fs.promises.stat('file'), fs.promises.writeFile('other', 'a')],
  'fs streams': () => [fs.createReadStream('file').resume(), fs.createWriteStream('other').end('a')],
  'fs.watch': () => fs.watch('file').close(),
  'process.chdir': () => process.chdir(process.cwd()),
  eval: () => eval(`for (let n = 0; n < ${round}; n++);`),
  'new Function': () => new Function('a', `while (a--); return ${round}`)(2),
  vm: () => load('vm').runInThisContext(`for (let n = 0; n < ${round}; n++);`),
  'vm contexts': () => load('vm').runInNewContext(`for (let n = 0; n < ${round}; n++);`),
  toString: () => String(callsFor),
  stack: () => new Error('a').stack,
  hashes: () => [load('crypto').createHash('sha256').update('a').digest(), load('crypto').randomBytes(8)],
  pbkdf2: () => [
    load('crypto').pbkdf2Sync('a', 'b', 1, 8, 'sha256'),
    load('crypto').pbkdf2('a', 'b', 1, 8, 'sha512', nothing),
  ],
  scrypt: () => load('crypto').scryptSync('a', 'b', 8, { N: 16 }),
  keys: () => load('crypto').generateKeyPairSync('ed25519'),
  WebCrypto: () => crypto.subtle.generateKey({ name: 'HMAC', hash: 'SHA-256' }, false, ['sign']),
  'zlib Sync': () => load('zlib').gunzipSync(load('zlib').gzipSync('a')),
  brotli: () => load('zlib').brotliDecompressSync(load('zlib').brotliCompressSync('a')),
  'zlib callbacks and streams': () => [load('zlib').gzip('a', nothing), load('zlib').createGzip().end('a').resume()],
  'dns.lookup': () => load('dns').lookup('localhost', nothing),
  'net.connect': () => load('net').connect(port, '127.0.0.1').destroy(),
  listen: () => load('net').createServer().listen(0, '127.0.0.1').unref(),
  'http.get': () => http.get({ host: '127.0.0.1', port, path: '/other' }, (reply) => reply.resume()),
  spawn: () => load('child_process').spawn('true'),
  execSync: () => [load('child_process').execFileSync('true'), load('child_process').execSync('true')],
  setHeader: () => response.setHeader('a', 'b'),
  writeHead: () => response.writeHead(200, { 'content-type': 'text/plain' }),
  write: () => response.write('a'),
  end: () => response.end('b'),
});

const changed = [];
let count = 0;

function makeCalls(request, response) {
  const round = Number(request.url.slice(1));
  if (!round) return response.end();
  for (const [name, call] of Object.entries(callsFor(request, response, round, request.socket.localPort))) {
    /(\d+)-(\w+)/.test('order 42-blue.');
    try {
      call();
    } catch (error) {
      if (name !== 'a missing file') throw error;
    }
    const { $1, $2, lastMatch, input, leftContext } = RegExp;
    if ([$1, $2, lastMatch, input, leftContext].join() !== '42,blue,42-blue,order 42-blue.,order ')
      changed.push(`${name} ${round}`);
    count++;
  }
}

const server = http.createServer(makeCalls).listen(0, '127.0.0.1', async () => {
  for (const path of ['/1', '/2', '/3']) {
    await new Promise((resolve) => http.get({ host: '127.0.0.1', port: server.address().port, path }, resolve));
  }
  console.log(JSON.stringify({ changed, count }));
  process.exit();
});
