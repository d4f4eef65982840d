// One installed copy of an app, with its own databases, home and temp folder, which is started again and again.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { startDatabases } from '../../test/harm/support/databases.mjs';
import { freePort, until } from '../../test/operations/support/server.mjs';
import { stanchion, startStanchion } from '../../test/support/child.mjs';
import { project, readEvents } from '../../test/support/project.mjs';
import { site } from '../support/site.mjs';

/** A loaded machine must not turn a slow step into a timeout. */
const BUDGETS = ['--timeout', '30s', '--task-timeout', '30s'];
const DEADLINE_MS = 300_000;

export const packagesOf = (name) => path.join(import.meta.dirname, 'packages', name);

export class Deployment {
  /** What has been written so far. Every later start must read it all back. */
  marks = [];

  /** `ports` are those of another deployment, for one that shares its databases. */
  static async create(scope, name, app, { files, ports } = {}) {
    ports ??= { port: await freePort(), ...(await startDatabases(scope, { only: app.databases ?? [] })) };
    return new Deployment(app, site(packagesOf(name), { ...app.files(), ...files }), ports);
  }

  constructor(app, cwd, ports) {
    Object.assign(this, { app, cwd, ports, policyFile: path.join(cwd, 'stanchion.json') });
    const quiet = { NO_UPDATE_NOTIFIER: '1', npm_config_update_notifier: 'false' };
    this.env = { HOME: project(), TMPDIR: project(), NODE_ENV: 'production', ...quiet, ...app.variables?.(ports) };
  }

  get policyText() {
    return fs.readFileSync(this.policyFile, 'utf8');
  }

  async #ready(server) {
    if (this.app.readyLine) return server.waitFor(this.app.readyLine);
    const isUp = () =>
      fetch(`http://127.0.0.1:${this.ports.port}${this.app.readyAt}`).then(
        ({ ok }) => ok,
        () => false,
      );
    await until(async () => assert.equal(server.child.exitCode, null, 'It ended early.') ?? isUp(), DEADLINE_MS);
  }

  /** Starts the app under `stanchion ARGS`, writes something new, reads back all that was ever written, and stops it. */
  async #serve(args, mark) {
    const { app, cwd, env } = this;
    const server = startStanchion([...args, ...app.command(this.ports)], { cwd, env, deadlineMs: DEADLINE_MS });
    try {
      await this.#ready(server);
      // The first write of all may take another path than later ones, as when there is no file to lock yet.
      for (const each of [`${mark}one`, `${mark}two`]) {
        await app.write({ ...this.ports, cwd }, each);
        this.marks.push(each);
      }
      for (const earlier of this.marks) await app.read({ ...this.ports, cwd }, earlier);
    } catch (error) {
      const { stdout, stderr } = await server.stop('SIGTERM');
      throw new Error(`stanchion ${args.join(' ')} failed:\n${stdout.slice(-3000)}${stderr.slice(-6000)}`, {
        cause: error,
      });
    }
    return server.stop('SIGTERM');
  }

  learn(mark, ...flags) {
    return this.#serve(['learn', ...flags], mark);
  }

  /** Logs to MARK.jsonl, and gives the events. */
  async run(mark, ...flags) {
    await this.#serve(['run', ...BUDGETS, '--log', `${mark}.jsonl`, ...flags], mark);
    return readEvents(path.join(this.cwd, `${mark}.jsonl`));
  }

  /** Fails on any denial, since a library may swallow one. */
  async enforce(mark, ...flags) {
    const denials = (await this.run(mark, ...flags)).filter(({ type }) => type === 'denial');
    assert.deepEqual([...new Set(denials.map(({ message }) => message))], []);
  }

  async learnFromLog(mark) {
    const result = await stanchion(['learn', '--from-log', `${mark}.jsonl`], {
      cwd: this.cwd,
      deadlineMs: DEADLINE_MS,
    });
    assert.equal(result.code, 0, result.stderr);
    return result;
  }
}
