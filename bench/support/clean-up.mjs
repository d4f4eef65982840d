/** Runs `work` with a scope whose `after(step)` cleans up when it ends, as a test's does. */
export async function withCleanUp(work) {
  const steps = [];
  try {
    return await work({ after: (step) => steps.unshift(step) });
  } finally {
    for (const step of steps) await step();
  }
}
