/** Keys of `timeouts` that tune worker-pool tasks. */
export const taskFields = {};
