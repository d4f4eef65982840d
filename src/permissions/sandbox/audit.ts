// Under `--sandbox` in audit mode, logs as denials of the app what only the kernel would have refused.
import { attempt } from '../../host/paths.js';
import { isMainThread } from '../../host/thread.js';
import { subscribe, warn } from '../../kernel/events.js';
import { authority } from '../authority.js';
import { beforeEachReplyEnds } from '../before-reply.js';
import { reportDenial } from '../denial.js';
import { Findings } from './findings.js';

const POLL_MS = 200;
const { setInterval } = globalThis;

/** `watch` is the id of the process that reports, a colon, and the watcher's file. */
export function reportKernelDenials(watch: string, reason: 'no-grant' | 'no-flag'): void {
  const { app, places } = authority.principals;
  const findings = attempt(() => new Findings(watch.slice(watch.indexOf(':') + 1), places));
  if (!findings) return;
  let reporting = false;
  subscribe(({ type, permission, resource }) => {
    if (type === 'denial' && !reporting) attempt(() => findings.announceClaim(String(permission), String(resource)));
  });
  if (!isMainThread || Number.parseInt(watch) !== process.pid) return;

  function report(): void {
    reporting = true;
    for (const { use, program } of attempt(() => findings!.take()) ?? []) {
      const refusal = { reason, principal: app, actor: app, needsOwnGrant: false, use };
      const maker = program === process.execPath ? 'an addon or Node' : program;
      reportDenial(
        refusal,
        { actor: app, entry: report, name: undefined, cleared: undefined, owner: undefined },
        `, which ${maker} needs in the sandbox`,
      );
    }
    reporting = false;
    if (findings!.isFull) {
      const remedy = 'Grant what it has reported, and start again.';
      warn('STANCHION_SANDBOX_UNWATCHED', `The watcher has reached its limit, and reports nothing more. ${remedy}`);
    }
  }
  setInterval(report, POLL_MS).unref();
  process.on('exit', report);
  beforeEachReplyEnds(report);
}
