import { warn } from '../../kernel/events.js';
import { asPrimary, asWorker } from '../cluster.js';
import { after, now } from '../schedule.js';
import { type Link, type Notice, decodeNotice, encodeNotice } from './notice.js';
import type { BanTable } from './table.js';

const TOPIC = 'BANS';
const PRIMARY_PATIENCE_MS = 10_000;

/** A worker's first message is empty, and asks for the primary's table. */
type Notices = Record<string, unknown>[];

const decodeAll = (notices: Notices): Notice[] => notices.flatMap((fields) => decodeNotice(fields) ?? []);

/** Shares notices among a cluster's workers. The primary keeps a table too, for workers that start later. */
export function linkCluster(table: BanTable, receive: (notice: Notice) => void): Link {
  let answered = false;
  const toPrimary = asWorker<Notices>(TOPIC, (notices) => {
    answered = true;
    decodeAll(notices).forEach(receive);
  });
  let send = toPrimary;
  toPrimary?.([]);
  if (toPrimary) {
    after(PRIMARY_PATIENCE_MS, () => {
      if (answered) return;
      const remedy = 'Start it under Stanchion too, or set offenders.store.';
      warn('STANCHION_BANS_NOT_SHARED', `The cluster's primary does not pass bans between workers. ${remedy}`);
    });
  }

  asPrimary<Notices>(TOPIC, (primary) => {
    send = (notices) => primary.workers().forEach((worker) => primary.send(worker, notices));
    return (sender, notices) => {
      if (notices.length === 0) return primary.send(sender, table.snapshot(now()).map(encodeNotice));
      decodeAll(notices).forEach(receive);
      for (const worker of primary.workers()) if (worker !== sender) primary.send(worker, notices);
    };
  });
  return (notice) => send?.([encodeNotice(notice)]);
}
