const { Policy } = require('stanchion');

module.exports = new Policy()
  .before('ServerResponse.writeHead')
  .do((response) => response.setHeader('Strict-Transport-Security', 'max-age=31536000'))
  .build();
