// Crashes, memory bombs and stalls in one process of 512 MB, beside honest requests whose answers are checked.
import fs from 'node:fs';
import http from 'node:http';
import { options } from '../support/options.mjs';
import { reportResult } from '../support/report.mjs';
import { sum } from '../support/statistics.mjs';
import { makeCgroup } from './cgroup.mjs';
import { addressOf, ask, startService } from './stage.mjs';

const FIGURE = { id: 'attacks-mixed', title: 'Mixed faults in 512 MB' };
const LIMIT_MB = 512;
const PARTS = 10;
const LATER = ['tick', 'timer', 'file', 'promise', 'overflow', 'event'];

/** A real decompression bomb costs seconds, so one fault in 4,000 is one. */
function faultOf(count) {
  if (count % 4000 === 3999) return ['bomb', '/archive/250', 503];
  const turn = count % 10;
  if (turn < LATER.length) return ['crash', `/${LATER[turn]}/x${count}`, 500];
  if (turn === 6) return ['stall', `/words/${'a'.repeat(45)}${count}!`, 503];
  if (turn === 7) return ['stall', `/chunks/0x0_${count}`, 503];
  return ['bomb', turn === 8 ? `/range/${1e9 + count}` : `/image/${30_000 + (count % 1000)}`, 503];
}

/** A URL and its right answer. Every route that is attacked has its turn. */
function honestOf(count) {
  const value = 2 + (count % 20);
  const calls = [
    ...LATER.map((name) => [`/${name}/${value}`, value * 2]),
    [`/words/word${count}`, true],
    [`/chunks/${value}`, Math.ceil(1000 / value)],
    [`/range/${value}`, (value * (value - 1)) / 2],
    [`/image/${value}`, value * value],
  ];
  return count % 1000 === 999 ? ['/archive/1', 2 ** 23] : calls[count % calls.length];
}

export async function measureMixed() {
  const total = options.count ?? 100_000;
  const cgroup = makeCgroup(LIMIT_MB * 2 ** 20);
  const server = await startService(cgroup ? {} : { memory: { limit: `${LIMIT_MB}MB` } }, { wrap: cgroup?.wrap });
  const [faults, missed, wrong, gauges] = [{ crash: 0, bomb: 0, stall: 0 }, [], [], []];
  let [sent, honest, isUp] = [0, 0, true];
  server.done.then(() => (isUp = false));
  const agent = new http.Agent({ keepAlive: true });
  const began = performance.now();

  async function attack(until) {
    while (sent < until && isUp) {
      const [kind, url, status] = faultOf(sent);
      const reply = await ask(server, url, { localAddress: addressOf(sent++) });
      faults[kind]++;
      if (reply.status !== status) missed.push(`${url}: ${reply.status}`);
    }
  }
  async function useHonestly(until) {
    while (sent < until && isUp) {
      const [url, right] = honestOf(honest++);
      const { status, body } = await ask(server, url, { agent });
      if (status === 200 && body === `${right}`) continue;
      wrong.push(`${url}: ${status}`);
      console.log(`  lost ${url}: ${status} ${body?.slice(0, 600)}`);
    }
  }
  for (let part = 1; part <= PARTS && isUp; part++) {
    const until = (total * part) / PARTS;
    await Promise.all([attack, attack, attack, attack, useHonestly, useHonestly].map((client) => client(until)));
    const { heapUsed, external, rss } = JSON.parse((await ask(server, '/memory')).body ?? '{}');
    const files = isUp ? fs.readdirSync(`/proc/${server.pid}/fd`).length : 0;
    gauges.push({ live: Math.round((heapUsed + external) / 2 ** 20), resident: Math.round(rss / 2 ** 20), files });
    console.log(`  ${sent} faults, ${missed.length} missed, ${wrong.length} honest requests lost`);
    // Express prints every error, and nobody needs the early ones.
    server.output.stderr = server.output.stderr.slice(-3000);
  }
  const survived = isUp;
  agent.destroy();
  const { stderr, signal } = await server.stop();
  cgroup?.remove();

  const minutes = ((performance.now() - began) / 60_000).toFixed(1);
  const where = cgroup ? 'a cgroup' : '`--memory-limit`';
  const kinds = `${faults.crash} crashes, ${faults.bomb} bombs and ${faults.stall} stalls in ${minutes} minutes`;
  reportResult(
    FIGURE,
    `Faults, under ${where}`,
    `${kinds}; ${missed.length} with a wrong status; ${survived ? 'no restart' : 'the server ended'}`,
    'no restart',
    survived && missed.length === 0 && sum(Object.values(faults)) === total,
  );
  reportResult(FIGURE, 'Honest requests lost or wrong', `${wrong.length} of ${honest}`, 'none', wrong.length === 0);
  for (const [label, field, slack] of [
    ['MB of heap and Buffers', 'live', 4],
    ['Resident MB', 'resident', 32],
    ['Descriptors', 'files', 2],
  ]) {
    const series = gauges.map((gauge) => gauge[field]);
    const isFlat = Math.max(...series.slice(PARTS / 2)) <= Math.max(...series.slice(0, PARTS / 2)) + slack;
    reportResult(FIGURE, `${label} after each tenth`, series.join(', '), 'flat', survived && isFlat);
  }
  for (const line of [...missed.slice(0, 10), ...wrong.slice(0, 10)]) console.log(`    ${line}`);
  if (!survived) console.log(`The server ended with ${signal}.\n${stderr.slice(-3000)}`);
}
