// Run by self-test-server.ts under the preload. It serves each probe at its index, and prints its port.
import http from 'node:http';
import type { AddressInfo } from 'node:net';

/** They come as text, since Stanchion's own code is never stopped or blamed. */
const handlers = process.argv.slice(2).map((source) => new Function('request', 'response', 'load', source));

const server = http.createServer((request, response) => {
  const handler = handlers[Number(request.url!.slice(1))];
  if (handler) handler(request, response, process.getBuiltinModule);
  else response.end();
});
server.listen(0, '127.0.0.1', () => process.stdout.write(String((server.address() as AddressInfo).port)));
// The input ends when the doctor does, however that happens.
process.stdin.on('end', () => process.exit()).resume();
