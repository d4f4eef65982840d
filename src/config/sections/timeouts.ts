import { boolean, budget, choice, described, either, object } from '../shape.js';
import { taskFields } from './tasks.js';
import { budgetFields } from './operations.js';

export const timeoutsSection = object({
  callback: described('The budget of each callback. Default: 1s in a server, and `startup` in a job.', budget),
  task: described('The budget of each worker-pool task. Default: 5s in a server, and `startup` in a job.', budget),
  request: described("One request's time on the event loop, summed over its callbacks. Default: off.", budget),
  hotSpots: described('Cut short code that keeps running over. Default: true.', boolean),
  startup: described('The budget for evaluating the entry file, and for any module load. Default: 60s.', budget),
  watchdog: described(
    'Whether promise continuations are told apart by sampling or by hooks.',
    choice('lazy', 'precise'),
  ),
  trackRequests: described('Follow a request through timers and awaits.', either(boolean, choice('auto'))),
  workers: described('Apply the callback budget in Worker threads too. Default: false.', boolean),
  ...taskFields,
  ...budgetFields,
});
