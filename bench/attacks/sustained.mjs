// What honest clients keep of their throughput while an attack goes on. wrk is the honest load.
import { execFile } from 'node:child_process';
import http from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { options, roundsOf } from '../support/options.mjs';
import { reportResult } from '../support/report.mjs';
import { median, sum } from '../support/statistics.mjs';
import { addressOf, ask, startService } from './stage.mjs';

const FIGURE = { id: 'attacks', title: 'Honest clients under a sustained attack' };
const SETTLING_SECONDS = 5;
const UNIT_MS = { us: 0.001, ms: 1, s: 1000 };

async function honestLoad({ port }, url, seconds) {
  const args = ['-t1', '-c8', `-d${seconds}s`, '--latency', '--timeout', '60s', `http://127.0.0.1:${port}${url}`];
  const { stdout } = await promisify(execFile)('wrk', args);
  const figures = (pattern) => sum(pattern.exec(stdout)?.slice(1).map(Number) ?? []);
  const [, amount, unit] = /99%\s+([\d.]+)(\w+)/.exec(stdout);
  return {
    rate: figures(/Requests\/sec: +([\d.]+)/),
    p99: amount * UNIT_MS[unit],
    served: figures(/(\d+) requests in/),
    failed: figures(/responses: (\d+)/) + figures(/connect (\d+), read (\d+), write (\d+), timeout (\d+)/),
  };
}

/** 50 requests a second by the clock, each from a new address, whether or not the last was answered. */
const steadily = (urlOf) => async (server, signal) => {
  const began = performance.now();
  const asked = [];
  for (let count = 0; !signal.aborted; count++) {
    asked.push(ask(server, urlOf(count), { localAddress: addressOf(count) }));
    await sleep(Math.max(began + 20 * (count + 1) - performance.now(), 0));
  }
  await Promise.all(asked);
};

/** Each connection asks again as soon as it is answered. */
const repeatedly = (connections, urlOf) => (server, signal) =>
  Promise.all(
    Array.from({ length: connections }, async (_, client) => {
      const agent = new http.Agent({ keepAlive: true, localAddress: addressOf(client) });
      for (let count = 0; !signal.aborted; count++) await ask(server, urlOf(count), { agent });
      agent.destroy();
    }),
  );

const redos = (count) => `/words/${'a'.repeat(40 + (count % 20))}${count}!`;

const ATTACKS = [
  {
    name: '50 ReDoS a second, each with a new input and address',
    honest: '/words/hello',
    attack: steadily(redos),
    kept: 0.7,
    p99: 50,
  },
  {
    name: 'The same with an endless loop in a library',
    honest: '/chunks/100',
    attack: steadily((count) => `/chunks/0x0_${count}`),
    kept: 0.7,
    p99: 50,
  },
  {
    name: 'Eight connections that repeat as fast as they are answered',
    honest: '/words/hello',
    attack: repeatedly(8, redos),
    kept: 0.7,
    p99: 50,
  },
  {
    name: '900 ms requests from five addresses, with `offenders.loopTime`, once they are banned',
    // The honest load comes from one address and fills the loop, as no real client may.
    config: { offenders: { loopTime: '1500ms', exempt: ['127.0.0.1'] } },
    honest: '/words/hello',
    attack: repeatedly(5, () => '/work/900'),
    settled: (server) => server.waitFor(/(?:is banned[^]*?){5}/, 'stderr'),
    kept: 0.9,
  },
  {
    name: '50 stalls a second where honest calls take 20 ms, on connections that were open before',
    // The attack asks for more than the loop has, so the system's queue of new connections never empties.
    isConnectedFirst: true,
    honest: '/work/20',
    attack: steadily((count) => `/work/${1e9 + count}`),
  },
];

/** The same server is measured before the attack, and then during it. */
async function measureRound({ config, honest, attack, settled, isConnectedFirst }) {
  const seconds = options.seconds ?? 5;
  const server = await startService(config);
  try {
    const loads = [await honestLoad(server, honest, 3), await honestLoad(server, honest, seconds)];
    const stopping = new AbortController();
    const attacking = sleep(isConnectedFirst ? 500 : 0).then(() => attack(server, stopping.signal));
    const settling = isConnectedFirst ? SETTLING_SECONDS + seconds : SETTLING_SECONDS;
    loads.push((await Promise.all([honestLoad(server, honest, settling), settled?.(server)]))[0]);
    if (!isConnectedFirst) loads.push(await honestLoad(server, honest, seconds));
    stopping.abort();
    await server.stop();
    await attacking;
    const total = (field) => sum(loads.map((load) => load[field]));
    const { rate, p99 } = loads.at(-1);
    return { kept: rate / loads[1].rate, p99, served: total('served'), failed: total('failed') };
  } finally {
    await server.stop();
  }
}

export async function measureSustained() {
  for (const attack of ATTACKS.filter(({ name }) => name.startsWith(options.variants ?? ''))) {
    const rounds = [];
    while (rounds.length < roundsOf(3)) rounds.push(await measureRound(attack));
    const all = (field) => rounds.map((round) => round[field]);
    const [kept, p99, failed] = [median(all('kept')), median(all('p99')), sum(all('failed'))];
    const spread = `${Math.min(...all('kept')).toFixed(2)} to ${Math.max(...all('kept')).toFixed(2)}`;
    const result = `${kept.toFixed(2)} kept (${spread}), p99 ${p99.toFixed(0)} ms, ${failed} of ${sum(all('served'))} failed`;
    const target = [attack.kept, attack.p99 && `under ${attack.p99} ms`, 'none failed'].filter(Boolean).join(', ');
    reportResult(
      FIGURE,
      attack.name,
      result,
      target,
      kept > (attack.kept ?? 0) && p99 < (attack.p99 ?? Infinity) && failed === 0,
    );
  }
}
