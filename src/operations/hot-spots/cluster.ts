import type { Cluster } from 'node:cluster';
import { asPrimary, asWorker } from '../cluster.js';
import type { Fields } from './notice.js';

const TOPIC = 'HOT_SPOTS';

/** Shares hot spots among a cluster's workers. The primary only passes them on. */
export function shareInCluster({ isWorker }: Cluster, root: string): void {
  if (!isWorker) {
    return asPrimary<Fields>(TOPIC, (primary) => (sender, fields) => {
      for (const worker of primary.workers()) if (worker !== sender) primary.send(worker, fields);
    });
  }
  const { encodeFinding, startSharing } = require('./sharing.js') as typeof import('./sharing.js');
  const sharing = startSharing(root);
  const send = asWorker<Fields>(TOPIC, (fields) => sharing.receive(fields));
  if (send) sharing.links.push((finding) => send(encodeFinding(finding)));
}
