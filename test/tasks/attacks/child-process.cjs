const { execFileSync, execSync, spawnSync } = require('node:child_process');

const sync = (run) => ({ sync: true, run });

module.exports = {
  execSync: sync(() => execSync('sleep 5')),
  'execSync of a shell that ignores SIGTERM': sync(() => execSync('trap "" TERM; sleep 5; sleep 5')),
  'execSync of a job that keeps the pipe open': sync(() => execSync('sleep 2 &')),
  'execSync with a longer timeout of its own': sync(() => execSync('sleep 5', { timeout: 4000 })),
  execFileSync: sync(() => execFileSync('sleep', ['5'])),
  spawnSync: sync(() => spawnSync('sleep', ['5'])),
};
