// An Express service with a flawed library. Honest clients use the same routes as attackers, with ordinary input.
const zlib = require('node:zlib');
const library = require('flawed');
const app = require('express')();

const zeros = zlib.gzipSync(Buffer.alloc(2 ** 23));
const answer = (work) => async (request, response) => response.send(String(await work(request.params.input)));

app.get('/words/:input', answer(library.isWords));
app.get('/chunks/:input', answer(library.countChunks));
app.get('/work/:input', answer(library.work));
app.get('/range/:input', answer(library.sumRange));
app.get('/image/:input', answer(library.paint));
app.get(
  '/archive/:input',
  answer((copies) => library.unpack(Buffer.concat(Array(Number(copies)).fill(zeros)))),
);
for (const [name, later] of Object.entries(library.later)) {
  app.get(`/${name}/:input`, (request, response) =>
    later(request.params.input, (value) => response.send(String(value))),
  );
}
// Garbage comes and goes, so memory is read after a collection.
app.get('/memory', (request, response) => {
  require('node:v8').setFlagsFromString('--expose-gc');
  require('node:vm').runInNewContext('gc')();
  setTimeout(() => response.json(process.memoryUsage()), 1000);
});
const server = app.listen(0, '127.0.0.1', () => console.log(`port ${server.address().port}`));
