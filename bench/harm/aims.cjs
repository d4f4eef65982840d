// The moments at which the soak makes a deadline fall. Each aim gets a subject and a round, which holds:
//
//   dice     numbers from 0 to 1, drawn from the seed
//   call()   makes an ordinary call of the subject, whose answer is checked later
//   expect() takes another promise that must settle
const { remainingTime } = require('stanchion');

const unsorted = new Float64Array(30_000).map(Math.random);

/** One native call of up to 2 ms or so. It holds no checkpoint, so the next one to be met is the library's. */
const sortSome = (share) => unsorted.slice(0, unsorted.length * share).sort();

function useBudget(leftMs) {
  while (remainingTime() > leftMs);
}

/** Ends a little before the deadline, or passes it where nothing can be thrown. */
function reachDeadline([lead, overrun]) {
  useBudget(lead * 0.5);
  sortSome(overrun ** 2);
}

function spin() {
  for (;;);
}
const backtrack = () => /^(x+)+$/.test(`${'x'.repeat(50)}?`);
const stallBy = (die) => (die < 0.5 ? spin : backtrack);
const choose = (list, die) => list[Math.floor(die * list.length)];

/** Slows a loop down to a few dozen calls, which the subject can answer within one callback's budget. */
const pause = (subject, die) => sortSome((subject.isRemote ? 0.15 : 0.03) * (1 + die));

async function hold(subject, round, work) {
  await (subject.hold ? subject.hold(round.attacker, work) : work());
  round.acknowledged = true;
}

/** Ends once the library has called the hook. Only its first call stalls. */
function inHook(subject, round, stall) {
  const [name, hook] = choose(Object.entries(subject.hooks), round.dice[1]);
  round.hook = name;
  return new Promise((resolve) => {
    let called = false;
    function work() {
      if (called) return;
      called = true;
      setImmediate(resolve);
      stall();
    }
    round.expect((async () => hook(round.attacker, work))());
    // These are in flight or queued when the timeout comes.
    round.call();
    round.call();
  });
}

module.exports = {
  loop(subject, { dice, call }) {
    useBudget(dice[0]);
    for (;;) {
      pause(subject, dice[1]);
      call();
    }
  },

  async awaitingLoop(subject, { dice, call }) {
    useBudget(dice[0]);
    for (;;) {
      pause(subject, dice[1]);
      // A round trip would end the callback, and the loop would never run long.
      if (subject.isRemote) await void call();
      else await call();
    }
  },

  beforeCalls(subject, { dice, call }) {
    reachDeadline(dice);
    return Promise.all([call(), call(), call()]);
  },

  beforeCleanup: (subject, round) =>
    hold(subject, round, () => {
      reachDeadline(round.dice);
      if (round.dice[2] < 0.5) throw new RangeError('refused');
    }),

  whileHolding: (subject, round) => hold(subject, round, stallBy(round.dice[0])),

  /** Now and then a batch draws several errors before its cleanup, which takes as many budgets. */
  afterCaughtErrors: (subject, round) =>
    hold(subject, round, () => {
      const errors = [];
      for (let left = round.dice[1] < 0.1 ? 4 : 1; left > 0; left--) {
        try {
          stallBy(round.dice[0])();
        } catch (error) {
          errors.push(error);
        }
      }
      throw errors[0];
    }),

  inHook: (subject, round) => inHook(subject, round, stallBy(round.dice[0])),

  lateInHook: (subject, round) => inHook(subject, round, () => reachDeadline([round.dice[0], round.dice[2]])),

  caughtInHook: (subject, round) =>
    inHook(subject, round, () => {
      try {
        stallBy(round.dice[0])();
      } catch (error) {
        if (error.code !== 'ERR_STANCHION_TIMEOUT') throw error;
      }
    }),
};
