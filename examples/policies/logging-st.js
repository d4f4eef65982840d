// st writes no files. This library adds an access log to it, so that there is a write to drop.
const fs = require('node:fs');
const st = require('st');

module.exports = (folder, log) => {
  const serve = st(folder);
  return (request, response) => {
    fs.appendFile(log, `${request.method} ${request.url}\n`, () => serve(request, response));
  };
};
