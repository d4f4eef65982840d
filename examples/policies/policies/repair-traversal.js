// st decodes a URL after it has normalised it, so an encoded dot gets past its check.
const { Policy } = require('stanchion');

module.exports = new Policy()
  .on('IncomingMessage.url')
  .if((_request, url) => /%2e/i.test(url))
  .return(() => '/your_attack_is_detected.html')
  .build();
