const express = require('../../test/timeouts/packages/node_modules/express');

express()
  .get('/', (request, response) => response.send('Hello World!'))
  .listen(0, '127.0.0.1', function () {
    console.log('port', this.address().port);
  });
