const { Policy } = require('stanchion');

module.exports = new Policy()
  .before('WebSocket.send')
  .if((_socket, [message]) => message.length > 1024 * 1024)
  .deny('the message is over 1 MiB')
  .build();
