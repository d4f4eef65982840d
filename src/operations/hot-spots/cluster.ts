import { asPrimary, asWorker } from '../cluster.js';
import type { Fields } from './notice.js';

const TOPIC = 'HOT_SPOTS';

/** The primary serves nobody, so it only passes hot spots on. */
export function relayBetweenWorkers(): void {
  asPrimary<Fields>(TOPIC, (primary) => (sender, fields) => {
    for (const worker of primary.workers()) if (worker !== sender) primary.send(worker, fields);
  });
}

export function shareWithWorkers(root: string): void {
  const { encodeFinding, startSharing } = require('./sharing.js') as typeof import('./sharing.js');
  const sharing = startSharing(root);
  const send = asWorker<Fields>(TOPIC, (fields) => sharing.receive(fields));
  if (send) sharing.links.push((finding) => send(encodeFinding(finding)));
}
