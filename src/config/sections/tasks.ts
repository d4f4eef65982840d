import { budget, described, integer, list, path } from '../shape.js';

/** Keys of `timeouts` that tune worker-pool tasks. */
export const taskFields = {
  waitForever: described('Files and folders that may block for ever, such as a FIFO you read on purpose.', list(path)),
  remotePaths: described('Folders to guard like a network mount, such as one on an iSCSI disk.', list(path)),
  slowFileBan: described('How long a file that blocked for a whole budget is refused, or off. Default: 1m.', budget),
  maxStuckThreads: described('The most threads that files, or lookups, may block. Default: 256.', integer(1, 4096)),
};
