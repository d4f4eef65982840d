// A JSON greeting behind ten handlers that do nothing.
const server = require('restify').createServer();

for (let count = 0; count < 10; count++) server.use((request, response, next) => next());
server.get('/', (request, response, next) => {
  response.send({ hello: 'world' });
  next();
});
server.listen(0, '127.0.0.1', () => console.log(`port ${server.address().port}`));
