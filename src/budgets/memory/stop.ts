// Gets a MemoryError to the code that holds too much. Code that allocates in one long callback is stopped as a stall
// is. Memory that grows over many short callbacks is cut off where it comes from: a stream, an interval, or a loop or
// function that keeps coming back.
import { activeSettings } from '../../config/active.js';
import { culpritOf } from '../../identity/culprit.js';
import type { Overrun } from '../../kernel/errors.js';
import { captureStackTrace } from '../../kernel/primordials.js';
import { containGuardError } from '../../requests/containment.js';
import { abandon, isShared } from '../../requests/unwinding/abandon.js';
import { isInbound } from '../../requests/unwinding/stream.js';
import { stopOwner } from '../time/pursuit.js';
import { plainStack, reportOverrun } from '../time/report.js';
import { runningLimits } from '../time/limits.js';
import { type Shortage, memoryError } from './error.js';
import type { Account } from './ledger.js';

/** Has the reviews learn, from now on, which code in the running callback does the allocating. */
export function watchCallback(account: Account, caller: Function): void {
  const place = new Error();
  captureStackTrace(place, caller);
  const frames = /\n.*/s.exec(String(plainStack(place)))?.[0] ?? '';
  if (culpritOf(frames) !== undefined || culpritOf(account.lastSeenAt) === undefined) account.lastSeenAt = frames;
  runningLimits()!.impose(account.owner);
}

function cutOffStreams({ owner, streams }: Account, deliver: () => Overrun): void {
  for (const stream of streams) {
    if (stream.destroyed || stream.readableEnded) continue;
    if (isInbound(stream)) containGuardError(deliver(), owner);
    else if (!owner) abandon(stream, deliver());
    // Whoever reads the stream hears of it there. With no listener, the error fails the request.
    else if (!isShared(stream, owner)) stream.destroy(deliver());
  }
  streams.clear();
}

export function stopAccount(account: Account, shortage: Shortage, isRunning: boolean): void {
  const { owner, intervals } = account;
  const isFirst = account.convictions++ === 0;
  const unthrown = memoryError(shortage, stopAccount);
  unthrown.stack = `${unthrown}${account.lastSeenAt}`;
  const facts = { kind: shortage.kind };
  if (activeSettings()!.mode !== 'enforce') return void (isFirst && reportOverrun(unthrown, owner, facts));
  // A closure would keep the account alive, and through its stream the memory, for as long as the request is pursued.
  const createError = memoryError.bind(undefined, shortage);
  function followUp(deliver: () => Overrun, wasThrown: boolean): void {
    // Code that has had its error may handle it and go on. If it goes on growing, it is back here soon.
    if (!(wasThrown && isFirst)) cutOffStreams(account, deliver);
  }
  stopOwner({ owner, cause: { createError, facts }, unthrown, isRunning, intervals, followUp });
}
