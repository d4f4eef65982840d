/**
 * Source text for a function that computes until `clock`, the source of a CPU clock in milliseconds, has advanced by
 * its argument. A clock that leaps is counting a pause of the virtual machine, and that is no work.
 */
export const burnBy = (clock) =>
  `((ms) => {
  for (let last = ${clock}, now; ms > 0; last = now) {
    for (let n = 0; n < 2e4; n++);
    now = ${clock};
    ms -= Math.min(now - last, 10);
  }
})`.replace(/\n\s*/g, ' ');

export const BURN = burnBy('process.cpuUsage().user / 1000');
