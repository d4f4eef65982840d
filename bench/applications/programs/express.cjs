// A greeting behind ten middleware that do nothing.
const app = require('express')();

for (let count = 0; count < 10; count++) app.use((request, response, next) => next());
app.get('/', (request, response) => response.send('Hello World'));
const server = app.listen(0, '127.0.0.1', () => console.log(`port ${server.address().port}`));
