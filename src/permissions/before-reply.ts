// A run of `learn` or an audit often ends with a signal, which may follow the last reply at once and runs no exit
// listener. So what is otherwise recorded on a timer is also recorded before each reply ends.
import { whenBuiltinLoads } from '../host/builtins.js';
import { runningFirst, wrap } from '../host/wrap.js';

export function beforeEachReplyEnds(record: () => void): void {
  whenBuiltinLoads<typeof import('node:http')>('http', ({ OutgoingMessage }) =>
    wrap(OutgoingMessage.prototype, 'end', (next) => runningFirst(record, next), 'permissions'),
  );
}
