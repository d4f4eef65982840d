import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import { MEMBERS, NAMES } from './targets.mjs';
import { FILES, WORK, assertProtected, visit } from './visit.mjs';

const SERVICE = { ...WORK, ...FILES, '/ok': '200 ok' };

/**
 * Damage that plain Node is known not to survive on some line. Listing it spares `survivable` the search, and covers
 * what fails only later, such as the Date header that Node renews each second.
 */
const FATAL = new Set(
  `Array.@species Array.prototype.@iterator Array.prototype.map Array.prototype.pop Array.prototype.push
  Array.prototype.shift Array.prototype.splice Array.prototype.unshift ArrayBuffer.prototype.byteLength
  ArrayIterator.next Date.prototype.getMilliseconds Date.prototype.toUTCString Function.prototype.apply
  Function.prototype.bind Function.prototype.call Function.prototype.toString Number.prototype.toString
  Object.prototype.valueOf Promise.@species Promise.prototype.then RegExp.prototype.exec RegExp.prototype.test
  String.prototype.charCodeAt String.prototype.search String.prototype.slice String.prototype.startsWith
  String.prototype.toLowerCase TypedArray.prototype.buffer TypedArray.prototype.byteLength
  TypedArray.prototype.byteOffset TypedArray.prototype.length _writableState chunkSize encoding fd flags get info
  maxOutputLength set signal start value writable`.split(/\s+/),
);

/** Stanchion follows requests with Node's AsyncLocalStorage, which fails after these on some line. */
const FATAL_TO_ASYNC_STORAGE = new Set(['MapIterator.next', '0', '1']);

/** As many of `targets` as plain Node survives all at once. */
async function survivable(how, targets, accepted = []) {
  const together = [...accepted, ...targets];
  const { answers } = await visit({ how, targets: together }, SERVICE);
  if (isDeepStrictEqual(answers, SERVICE)) return together;
  if (targets.length <= 1) return accepted;
  const half = targets.length >> 1;
  return survivable(how, targets.slice(half), await survivable(how, targets.slice(0, half), accepted));
}

describe('after damage to built-ins', { concurrency: 2 }, () => {
  for (const [how, candidates] of Object.entries({ pollute: NAMES, delete: MEMBERS, replace: MEMBERS })) {
    test(`${how} all that plain Node survives: the server answers, and stalls, denials, the log and bans work`, async () => {
      const targets = await survivable(
        how,
        candidates.filter((target) => !FATAL.has(target) && !FATAL_TO_ASYNC_STORAGE.has(target)),
      );
      assert.ok(targets.length > 0.8 * candidates.length, `plain Node survives only ${targets.length}`);
      await assertProtected({ how, targets }, { ...WORK, ...FILES });
    });
  }

  // Node needs these for some of the service, but not for all of it.
  for (const [how, target, work] of [['delete', 'String.prototype.startsWith', {}]]) {
    test(`${how} ${target}`, async () => {
      const damage = { how, targets: [target] };
      const served = { ...work, '/ok': '200 ok' };
      assert.deepEqual((await visit(damage, served)).answers, served);
      await assertProtected(damage, work);
    });
  }
});
