import { after, later, now } from '../schedule.js';
import { onceServing } from '../serving.js';

const FIRST_MS = 2000;
const LONGEST_MS = 60_000;
/** Less work than this waits for the next turn, so that an idle process writes next to nothing. */
const WORTH_A_LINE_MS = 20;

/** Publishes what has been measured since its last event, if that is `leastMs` of work or more. */
export type Publisher = (leastMs: number) => void;

/** A signal ends a process without notice, so the first events come early. Returns a function that publishes the rest. */
export function publishPeriodically(publishers: Publisher[]): () => void {
  let serving = false;
  const publishAll = (leastMs: number): void => publishers.forEach((publishNew) => publishNew(leastMs));
  const repeat = (ms: number): void =>
    after(ms, () => {
      // A server may take a while to listen. What has not after a minute is taken for no server.
      if (serving || now() >= LONGEST_MS) publishAll(WORTH_A_LINE_MS);
      repeat(Math.min(ms * 2, LONGEST_MS));
    });
  repeat(FIRST_MS);
  // By then each publisher has set aside what came before.
  onceServing(() => later(() => (serving = true)));
  return () => publishAll(0);
}
