// Every response passes through writeHead once, whether it is sent whole or streamed.
const { Policy } = require('stanchion');

module.exports = new Policy()
  .before('ServerResponse.writeHead')
  .do((response) => response.setHeader('Strict-Transport-Security', 'max-age=3600; includeSubDomains'))
  .build();
