// A collection of 2,000 documents. A unit inserts one, finds by id, by key, by index and by scan, updates and removes.
const assert = require('node:assert');
const Loki = require('lokijs');
const { repeat, serveWork } = require('./worker.cjs');

const SIZE = 2000;
const orders = new Loki('shop').addCollection('orders', { unique: ['number'], indices: ['customer'] });
let next = 0;
const insert = () => orders.insert({ number: next, customer: (next * 7919) % 500, total: next++ % 100 });
while (next < SIZE) insert();

function unit() {
  const { $loki: id, customer } = insert();
  const order = orders.get(id);
  assert(orders.find({ customer }).includes(order));
  assert.equal(orders.find({ total: { $gte: 90 }, number: { $lt: order.number } }).length, SIZE / 10);
  orders.update(Object.assign(order, { paid: true }));
  orders.remove(orders.by('number', order.number - SIZE));
}
serveWork(repeat(unit));
