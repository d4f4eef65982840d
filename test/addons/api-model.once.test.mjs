// The checker's verdict on every probe. Two small builds are also run here; bench/addons/probes.mjs runs them all.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  compileProbes,
  crashesOf,
  fixedSourceOf,
  isMeantToCrash,
  misjudgedPendingCalls,
  verdictsOn,
} from './support/probe-runs.mjs';
import { BUILDS } from './support/probes.mjs';

for (const [name, build] of Object.entries(BUILDS)) {
  test(`${name}: each probe gets its verdict`, async () => {
    const verdicts = await verdictsOn(build);
    assert.deepEqual(
      build.probes.map(([, , body], index) => [verdicts[index], body]),
      build.probes.map(([verdict, , body]) => [verdict?.replace('!', '') ?? null, body]),
    );
  });
}

test('the Node-API calls that the checker takes to fail while an exception is pending are the ones that do', () => {
  assert.deepEqual(misjudgedPendingCalls(compileProbes(BUILDS['Node-API'])), []);
});

test('Napi::Maybe crashes where the checker says, and what fix writes for it compiles and cures it', async () => {
  const build = BUILDS['node-addon-api with Maybe'];
  const verdicts = build.probes.map(([verdict]) => verdict);
  assert.deepEqual(crashesOf(build, compileProbes(build)), verdicts.map(isMeantToCrash));
  const leftAlone = verdicts.map((verdict) => verdict === 'error ignored-status');
  assert.deepEqual(crashesOf(build, compileProbes(build, await fixedSourceOf(build))), leftAlone);
});
