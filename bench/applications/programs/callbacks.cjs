// callbacks.cjs ITERATIONS BATCH: a unit is an immediate that runs an empty loop. BATCH share a turn of the event loop.
const { serveWork } = require('./worker.cjs');

const [iterations, batch] = process.argv.slice(2).map(Number);
let unqueued, unfinished, finish;

function queueBatch() {
  for (let count = 0; count < batch && unqueued > 0; count++, unqueued--) setImmediate(callback);
}

function callback() {
  for (let count = 0; count < iterations; count++);
  if (--unfinished === 0) finish();
  else if (unfinished === unqueued) queueBatch();
}

serveWork(
  (units) =>
    new Promise((resolve) => {
      [unqueued, unfinished, finish] = [units, units, resolve];
      queueBatch();
    }),
);
