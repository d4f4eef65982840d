// Attacks server.cjs on loopback, without and with Stanchion, and charts what its other clients get.
import { execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const STEP_MS = 250;
const STEPS = 12;
const ATTACK_STEP = 4;
const REPEAT_MS = 20;
const FIFOS = ['a', 'b', 'c', 'd'].map((letter) => `${letter}.fifo`);
const backtracker = (round) => `${'a'.repeat(60)}${round}!`;
/** `names` are asked for at once. `again` gives one more every REPEAT_MS from then on. */
const ATTACKS = [
  { title: 'ReDoS: one request makes a regexp backtrack', names: [backtracker(0)], budget: '500ms' },
  { title: 'ReadDoS: four requests read FIFOs that nobody writes', names: FIFOS, budget: '500ms' },
  { title: 'Crash: one request has a malformed URL', names: ['%'], budget: '500ms' },
  // The budget is long, so that the memory guard is what stops this one.
  { title: 'Memory bomb: one request asks for a billion pages', names: ['pages=1e9'], budget: '5s' },
  {
    title: `Sustained ReDoS: ${1000 / REPEAT_MS} requests a second, each with a new input`,
    names: [backtracker(0)],
    again: backtracker,
    budget: '250ms',
    steps: 20,
  },
];
/** A small heap keeps the bomb from troubling the rest of the machine. */
const NODE_FLAGS = ['--max-old-space-size=64'];

const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'stanchion-demo-'));
let server;
process.on('exit', () => {
  server?.kill('SIGKILL');
  fs.rmSync(folder, { recursive: true });
});
process.on('SIGINT', () => process.exit(130));
fs.writeFileSync(path.join(folder, 'page.txt'), 'hello');
execFileSync('mkfifo', FIFOS, { cwd: folder });

/** Requests served each second in each step, and how the attacker was answered. */
async function measure(execArgv, { names, again, budget, steps = STEPS }) {
  const env = { ...process.env, STANCHION_TIMEOUT: budget, STANCHION_TASK_TIMEOUT: budget };
  const stdio = ['ignore', 'ignore', 'pipe', 'ipc'];
  // A core dump of the unprotected server goes into the folder, and is removed with it.
  const options = { execArgv: [...NODE_FLAGS, ...execArgv], env, stdio, cwd: folder };
  server = fork(path.join(import.meta.dirname, 'server.cjs'), [folder], options);
  const log = server.stderr.toArray();
  const [port] = await Promise.race([once(server, 'message'), log.then((text) => Promise.reject(text.join('')))]);
  const agent = new http.Agent({ keepAlive: true });
  const get = (name) =>
    new Promise((resolve) => {
      const reply = (response) => response.resume().on('close', () => resolve(response.statusCode));
      http.get({ host: '127.0.0.1', port, path: `/${name}`, agent }, reply).on('error', () => resolve());
    });

  let served = 0;
  const clients = Array.from({ length: 8 }, async () => {
    while ((await get('page.txt')) !== undefined) served++;
  });
  await sleep(500);
  const rates = [];
  let answers, repeating;
  let round = 0;
  for (let step = 0; step < steps; step++) {
    if (step === ATTACK_STEP) {
      answers = Promise.all(names.map(get));
      if (again) repeating = setInterval(() => get(again(++round)), REPEAT_MS);
    }
    served = 0;
    await sleep(STEP_MS);
    rates.push((served * 1000) / STEP_MS);
  }
  clearInterval(repeating);
  server.kill('SIGKILL');
  await Promise.all(clients);
  const lines = (await log).join('').split('\n');
  const logLine = lines.find((line) => again && line.startsWith('stanchion: hot-spot')) ?? lines[0];
  return { rates, answer: (await answers)[0] ?? 'no answer', logLine };
}

function chart(plain, guarded) {
  const highest = Math.max(...plain.rates, ...guarded.rates, 1);
  const bar = (rate) => `${String(rate).padStart(6)} ${'█'.repeat(Math.ceil((rate / highest) * 22)).padEnd(23)}`;
  console.log(`${'time'.padStart(7)}  ${'node (requests/s)'.padEnd(30)}stanchion run (requests/s)`);
  for (let step = 0; step < plain.rates.length; step++) {
    const time = `${((step * STEP_MS) / 1000).toFixed(2)} s`.padStart(7);
    console.log(
      `${time} ${bar(plain.rates[step])}${bar(guarded.rates[step])}${step === ATTACK_STEP ? '< attack' : ''}`,
    );
  }
  console.log(`The attacker got: ${plain.answer} from node, ${guarded.answer} from stanchion run.`);
  console.log(guarded.logLine || 'Only the time that the server gets to run counts. Try again on an idle machine.');
}

const preload = ['--require', fileURLToPath(import.meta.resolve('stanchion/register'))];
for (const attack of ATTACKS) {
  const seconds = (2 * (attack.steps ?? STEPS) * STEP_MS) / 1000 + 2;
  console.log(`\n${attack.title} (budget ${attack.budget}; takes ${seconds} s)\n`);
  chart(await measure([], attack), await measure(preload, attack));
}
