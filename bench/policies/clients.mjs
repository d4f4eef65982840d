// clients.mjs PORT: the clients of one server. Each server has a process of them, since 10,000 fill one's file limit.
import { HttpClients, request } from '../support/http-clients.mjs';
import { serveWork } from '../support/worker.cjs';

const FILE = request('/file.html');
const UNCHANGED = request('/file.html', 'If-Modified-Since: Fri, 01 Jan 2100 00:00:00 GMT\r\n');
const MIXES = {
  files: [FILE],
  unchanged: [UNCHANGED],
  // Mostly cheap, so that a million are quick.
  soak: [FILE, request('/%2e%2e/secret.txt'), ...Array(48).fill(UNCHANGED)],
};

const pool = new HttpClients(Number(process.argv[2]));
serveWork(({ clients, count, mix }) => pool.load({ clients, count, requests: MIXES[mix], greeting: UNCHANGED }));
