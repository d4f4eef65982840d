// The server under attack. A round is two requests: /attack aims a timeout, and /next is the client that follows.
const assert = require('node:assert/strict');
const { subscribe } = require('node:diagnostics_channel');
const http = require('node:http');
const { withoutTimeout } = require('stanchion');
const aims = require('./aims.cjs');
const openers = require('./subjects.cjs');

const subjects = {};
let round;

subscribe('stanchion:timeout', ({ interrupted, stack }) => {
  round?.timeouts.push({ thrown: interrupted !== false, stack });
});

/** Any call may fail while the attack lasts. None may hang, or give another's answer. */
function begin({ subject, number, dice }) {
  const pending = [];
  const wrong = [];
  const note = (error) => error?.code === 'ERR_ASSERTION' && wrong.push(error.message);
  const expect = (promise) => pending.push(promise.catch(note));
  const attacker = `alice${number}`;
  function call() {
    const text = `${attacker}.${pending.length}`;
    const answer = Promise.resolve(subjects[subject].echo(text));
    expect(answer.then((given) => assert.equal(given, text)));
    return answer;
  }
  return { attacker, next: `bob${number}`, acknowledged: false, dice, call, expect, pending, wrong, timeouts: [] };
}

const routes = {
  async attack(order) {
    round = begin(order);
    await aims[order.aim](subjects[order.subject], round);
  },

  async next({ subject }) {
    round.stage = 'the calls that were in flight';
    await Promise.all(round.pending);
    assert.deepEqual(round.wrong, []);
    round.stage = "the next client's call";
    assert.equal(await subjects[subject].echo(round.next), round.next, "the next client's answer");
    round.stage = 'the invariants';
    await subjects[subject].verify(round);
    return { timeouts: round.timeouts.length, thrown: round.timeouts.filter(({ thrown }) => thrown).length };
  },

  async open({ subject }) {
    subjects[subject] = await withoutTimeout(openers[subject]);
    await subjects[subject].echo('first');
  },

  describe: () => ({ hook: round?.hook, stage: round?.stage, timeouts: round?.timeouts ?? [] }),
};

const server = http.createServer({ keepAliveTimeout: 600_000 }, async ({ url, headers }, response) => {
  try {
    response.end(JSON.stringify((await routes[url.slice(1)](JSON.parse(headers.order))) ?? {}));
  } catch (error) {
    response.writeHead(500).end(JSON.stringify({ error: String(error.stack) }));
  }
});

server.listen(0, '127.0.0.1', () =>
  console.log(JSON.stringify({ port: server.address().port, subjects: Object.keys(openers), aims: Object.keys(aims) })),
);
