// Table 3 and the empty callbacks of Davis, Williamson and Lee, "A Sense of Time for JavaScript and Node.js" (2018).
import path from 'node:path';
import { compareCosts, compareStartUp } from '../support/compare.mjs';
import { reportRatios, runParts } from '../support/report.mjs';
import { filesOf, site } from '../support/site.mjs';
import { startServer, startWorker } from '../support/subjects.mjs';
import { atMost } from '../support/targets.mjs';
import { allVariants, watchdogVariants } from './variants.mjs';

const here = (name) => path.join(import.meta.dirname, name);
const cwd = site(here('packages'), {
  ...filesOf(here('programs')),
  ...filesOf(here('policies'), 'policies'),
  'public/page.html': 'x'.repeat(4096),
  'data/seed/.keep': '',
  'data/copy/.keep': '',
});

const server = { start: startServer, warmUpSeconds: 2, seconds: 0.8 };
const worker = { start: startWorker, rounds: 5, warmUpSeconds: 0.6, seconds: 0.5 };
const APPLICATIONS = {
  express: { title: 'Express', ...server, paper: { lazy: 1.06, precise: 1.24 } },
  koa: { title: 'Koa', ...server, paper: { lazy: 1.24, precise: 1.6 } },
  fastify: { title: 'Fastify', ...server },
  restify: { title: 'restify', ...server, paper: { lazy: 1.14, precise: 1.63 } },
  sails: { title: 'Sails', ...server, paper: { lazy: 1.14, precise: 1.23 } },
  ws: { title: 'ws', ...worker, paper: { lazy: 1, precise: 1 } },
  lokijs: { title: 'LokiJS', ...worker, paper: { lazy: 1, precise: 1 } },
  three: { title: 'three.js', ...worker, file: 'three.mjs', paper: { lazy: 1.08, precise: 1.09 } },
  webtorrent: {
    title: 'webtorrent',
    ...worker,
    rounds: 4,
    warmUpSeconds: 1.5,
    seconds: 1,
    paper: { lazy: 1.02, precise: 1.02 },
  },
  static: {
    title: 'Express, static files',
    ...server,
    start: (args, options) => startServer(args, { url: '/page.html', ...options }),
    // The targets are for the nine applications above.
    targets: {},
  },
};

/** Each URL is checked, and each reply gets a header. */
const onFramework = { pathTraversalFilter: true, module: './policies/add-hsts.cjs' };
/** With everything on, each application has a policy that runs in every unit of its work. */
const POLICIES = {
  express: { express: onFramework },
  koa: { koa: onFramework },
  fastify: { fastify: onFramework },
  restify: { restify: onFramework },
  sails: { sails: onFramework },
  ws: { ws: { module: './policies/limit-messages.cjs' } },
  lokijs: { lokijs: { module: './policies/refuse-where.cjs' } },
  three: { three: { module: './policies/limit-scenes.cjs' } },
  webtorrent: { webtorrent: { hostAllowList: ['127.0.0.1'] } },
  static: { 'serve-static': { pathTraversalFilter: true, securityHeaders: true } },
};

function variantsOf(name) {
  const { start, file = `${name}.cjs` } = APPLICATIONS[name];
  return allVariants(start, [file], cwd, POLICIES[name]);
}

async function application(name) {
  const figure = { id: 'applications', title: 'CPU time of applications', unit: 'µs for a unit of work' };
  const usual = { lazy: atMost(1.06), precise: atMost(1.15), everything: atMost(1.15) };
  const { title, paper, targets = usual, ...method } = APPLICATIONS[name];
  reportRatios(figure, title, await compareCosts(await variantsOf(name), method), { targets, paper });
}

async function callbacks() {
  const figure = { id: 'callbacks', title: 'CPU time of a callback that does nothing', unit: 'µs' };
  const empty = { targets: { lazy: atMost(2.4), precise: atMost(7.9) } };
  for (const [group, iterations, batch, against] of [
    ['Empty, one a turn', 0, 1, empty],
    ['Empty, 100 a turn', 0, 100, empty],
    ['500 empty iterations', 500, 1, { paper: { lazy: 1.3, precise: 2.7 } }],
    ['10,000 empty iterations', 10_000, 1, { paper: { lazy: 1.01, precise: 1.15 } }],
  ]) {
    const variants = watchdogVariants(startWorker, ['callbacks.cjs', `${iterations}`, `${batch}`], cwd);
    reportRatios(figure, group, await compareCosts(variants, { rounds: 3, warmUpSeconds: 0.2, seconds: 0.2 }), against);
  }
}

async function startup() {
  const figure = { id: 'start-up', title: 'CPU time until a server listens', unit: 'ms' };
  for (const name of ['express', 'koa', 'fastify', 'restify', 'sails']) {
    const { plain, lazy, everything } = await variantsOf(name);
    const uncached = (options) => lazy({ ...options, env: { STANCHION_CODE_CACHE: 'off' } });
    const rows = await compareStartUp({ plain, lazy, 'no cache': uncached, everything }, 5);
    reportRatios(figure, APPLICATIONS[name].title, rows, { targets: { lazy: atMost(1.2), everything: atMost(1.4) } });
  }
}

const applications = Object.fromEntries(Object.keys(APPLICATIONS).map((name) => [name, () => application(name)]));
await runParts({ ...applications, callbacks, startup });
