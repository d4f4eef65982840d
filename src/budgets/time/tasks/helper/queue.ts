// Hands the helpers out in turn. A call is judged as its turn comes, so that those which queued up behind the first
// timeouts of an attack need not each time out too.
import { isHotOperation } from '../../hot-spots/tasks.js';

/** As many as native/crates/tasks starts. */
const HELPERS = 4;

interface Waiting {
  operation: string;
  /** Fails the call if it is to be refused, and says so. */
  refuseIfDue(): boolean;
  /** Starts the call, which calls `done` as it ends. */
  start(done: () => void): void;
}

let waiting: Waiting[] = [];
const running: string[] = [];

function mayStart({ operation }: Waiting): boolean {
  return !isHotOperation(operation) || running.filter(isHotOperation).length < HELPERS / 2;
}

function startWaitingCalls(): void {
  while (running.length < HELPERS) {
    const at = waiting.findIndex(mayStart);
    if (at === -1) return;
    const { operation, start } = waiting.splice(at, 1)[0]!;
    running.push(operation);
    start(() => {
      running.splice(running.indexOf(operation), 1);
      waiting = waiting.filter((call) => !call.refuseIfDue());
      startWaitingCalls();
    });
  }
}

export function awaitHelper(call: Waiting): void {
  if (call.refuseIfDue()) return;
  waiting.push(call);
  startWaitingCalls();
}
