// Calls probes one after another until one ends the process: node run-probes.cjs ADDON FIRST ARGUMENTS...
// It prints a dot for each one that it survives.
const fs = require('node:fs');
const { once } = require('node:events');
const { Worker } = require('node:worker_threads');

const [file, first, ...argumentLists] = process.argv.slice(2);
const addon = require(file);
const explode = () => {
  throw new Error('boom');
};

function shrinking() {
  const store = new ArrayBuffer(1 << 20, { maxByteLength: 1 << 20 });
  return [new Uint8Array(store), { valueOf: () => (store.resize(0), 1) }];
}

const names = {
  addon,
  explode,
  shrinking,
  accessor: Object.defineProperty({}, 'key', { get: explode, set: explode }),
  trap: new Proxy({}, new Proxy({}, { get: () => explode })),
};

/** Terminates a Worker while the probe is calling back into it. */
async function terminateDuring(name) {
  const stall = `() => { require('node:worker_threads').parentPort.postMessage(0); for (;;); }`;
  const worker = new Worker(`require(${JSON.stringify(file)}).${name}(${stall})`, { eval: true });
  await once(worker, 'message');
  await worker.terminate();
}

async function main() {
  for (const [offset, list] of argumentLists.entries()) {
    const name = `p${Number(first) + offset}`;
    if (list === 'stall') await terminateDuring(name);
    else {
      const args = new Function(...Object.keys(names), `return [${list}]`)(...Object.values(names));
      const self = addon.Cell ? new addon.Cell() : {};
      try {
        addon[name].apply(self, args);
      } catch {
        // An exception is the good outcome.
      }
    }
    fs.writeSync(1, '.');
  }
}

void main();
