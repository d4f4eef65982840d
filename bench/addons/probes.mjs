// Holds the checker's model of each API against the API itself: every probe is checked, compiled and run, and then
// fixed, compiled and run again. Run it with each Node line's own binary.
import {
  compileProbes,
  crashesOf,
  fixedSourceOf,
  isMeantToCrash,
  misjudgedPendingCalls,
  verdictsOn,
} from '../../test/addons/support/probe-runs.mjs';
import { BUILDS, PENDING_CALLS } from '../../test/addons/support/probes.mjs';
import { reportResult } from '../support/report.mjs';

const PROBES = { id: 'addons-probes', title: 'Probes on which the checker and the API agree' };

function reportAgreement(group, wrong, total) {
  for (const line of wrong) console.error(`  ${line}`);
  reportResult(PROBES, group, `${total - wrong.length} of ${total}`, 'all', wrong.length === 0);
  if (wrong.length > 0) process.exitCode = 1;
}

export async function measureProbes() {
  for (const [name, build] of Object.entries(BUILDS)) {
    const addon = compileProbes(build);
    const [verdicts, crashes] = [await verdictsOn(build), crashesOf(build, addon)];
    const wrong = build.probes.flatMap(([verdict, list, body], index) => {
      const agrees =
        verdicts[index] === (verdict?.replace('!', '') ?? null) && crashes[index] === isMeantToCrash(verdict);
      return agrees
        ? []
        : `${body} with (${list}): ${verdicts[index]}, and it ${crashes[index] ? 'crashes' : 'survives'}`;
    });
    reportAgreement(name, wrong, build.probes.length);
    if (name === 'Node-API')
      reportAgreement('Node-API with an exception pending', misjudgedPendingCalls(addon), PENDING_CALLS.length);
    const left = crashesOf(build, compileProbes(build, await fixedSourceOf(build)));
    const count = (list) => list.filter(Boolean).length;
    reportResult(PROBES, `${name}, crashes after fix`, `${count(left)} of ${count(crashes)}`);
  }
}
