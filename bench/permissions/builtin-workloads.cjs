// Listens, so that a policy can lock the built-ins, and then prints the least CPU time that each workload took, in µs.
const text = 'The quick brown fox, aged 12, jumps over 3 lazy dogs. '.repeat(4);
const numbers = Array.from({ length: 200 }, (_, index) => (index * 7919) % 200);
const record = { id: 1, name: 'a', tags: ['x', 'y'], owner: { id: 2, active: true }, score: 1.5 };
const shapes = Array.from({ length: 20 }, (_, index) => ({ [`key${index}`]: index, shared: 1 }));
const add = (a, b) => a + b;

const WORKLOADS = {
  'Holey arrays'() {
    // oxlint-disable-next-line no-new-array
    const list = new Array(200);
    for (let index = 0; index < 200; index += 2) list[index] = index;
    return list.reduce(add, list[1] ?? 0);
  },
  'Growing arrays'() {
    const list = [];
    for (let index = 0; index < 200; index++) list[index] = index;
    return list.length;
  },
  'Array methods': () =>
    numbers
      .map((n) => n + 1)
      .filter((n) => n % 3)
      .slice(5)
      .concat(numbers)
      .indexOf(-1),
  'Loops and spreading'() {
    let sum = 0;
    for (const n of [0, ...numbers]) sum += n;
    return Math.max(sum, ...numbers);
  },
  Strings: () =>
    text.split(' ').map((word) => word.toUpperCase().slice(1).charCodeAt(0)).length + text.replace('fox', 'ox').length,
  Regexps: () => text.replace(/\d+/g, 'n').split(/[,.] /).length + text.match(/o\w/g).length,
  'Maps and sets': () => new Map(new Map(numbers.map((n) => [n, n]))).size + [...new Set(numbers)][0],
  Objects: () =>
    shapes.filter((shape) => shape.hasOwnProperty('shared') && Object.keys(Object.assign({}, shape)).length).length,
  'Numbered keys'() {
    const table = {};
    for (let index = 0; index < 100; index++) table[index] = index;
    return table[50];
  },
  JSON: () => JSON.parse(JSON.stringify(record)).id,
  Calls: () => numbers.reduce((sum, n) => add.call(null, sum, add.apply(null, [n, add.bind(null, 1)(n)])), 0),
  Buffers: () => new Uint8Array(Buffer.from(text).subarray(4)).slice(2).fill(1).length,
  async Promises() {
    for (let index = 0; index < 20; index++) await Promise.all([Promise.resolve(1).then((n) => n), 2]);
  },
};

function cpuTime() {
  const { user, system } = process.cpuUsage();
  return user + system;
}

async function measure(workload) {
  let least = Infinity;
  for (let round = 0; round < 6; round++) {
    const started = cpuTime();
    let runs = 0;
    for (; cpuTime() - started < 12_000; runs += 200) {
      for (let run = 0; run < 200; run++) {
        const result = workload();
        if (result instanceof Promise) await result;
      }
    }
    least = Math.min(least, (cpuTime() - started) / runs);
    await new Promise(setImmediate);
  }
  return least;
}

const server = require('node:net').createServer();
server.listen(0, '127.0.0.1', async () => {
  const times = {};
  for (const [name, workload] of Object.entries(WORKLOADS)) times[name] = await measure(workload);
  console.log(JSON.stringify({ isLocked: !Object.isExtensible(Object.prototype), times }));
  server.close();
});
