// Stanchion runs with its learned policy and its default timeouts.
import { asThroughput, compareCosts, compareStartUp } from '../support/compare.mjs';
import { options } from '../support/options.mjs';
import { reportRatios, runParts } from '../support/report.mjs';
import { atLeast, atMost } from '../support/targets.mjs';
import { projectOf } from './scale.mjs';
import { prepareSandbox, prepareTools } from './tools.mjs';

let prepared;
const tools = () => (prepared ??= prepareTools({ rivals: !options['no-rivals'] }));

async function throughput(group, url, target) {
  const figure = { id: 'permissions', title: 'Express under a learned policy', unit: 'requests for each CPU second' };
  const starters = Object.entries(await tools()).map(([name, start]) => [name, () => start({ url })]);
  const rows = await compareCosts(Object.fromEntries(starters), { rounds: 3, warmUpSeconds: 2 });
  reportRatios(figure, group, asThroughput(rows), { targets: { stanchion: atLeast(target) } });
}
const json = () => throughput('JSON', '/json', 0.93);
const files = () => throughput('Static files', '/page.html', 0.9);

async function startup() {
  const figure = { id: 'permissions-start-up', title: 'CPU time until the server listens', unit: 'ms' };
  const rows = await compareStartUp(await tools(), 7);
  reportRatios(figure, 'Express, pino and axios', rows, { targets: { stanchion: atMost(1.4) } });
}

async function scale() {
  const figure = { id: 'permissions-scale', title: 'CPU time of a guarded statSync', unit: 'µs' };
  const [few, many] = [projectOf(100), projectOf(2000)];
  for (const [route, group] of Object.entries({ own: 'Own grant', inherited: 'Shared helper' })) {
    const variants = { '100 packages': () => few(route), '2,000 packages': () => many(route) };
    reportRatios(figure, group, await compareCosts(variants, { rounds: 3, warmUpSeconds: 0.3, seconds: 0.3 }));
  }
}

async function sandbox() {
  const figure = { id: 'sandbox', title: 'Express in the sandbox', unit: 'requests for each CPU second' };
  const starters = Object.entries(await prepareSandbox());
  for (const [group, url] of Object.entries({ JSON: '/json', 'Static files': '/page.html' })) {
    const variants = Object.fromEntries(starters.map(([name, start]) => [name, () => start({ url })]));
    const rows = await compareCosts(variants, { rounds: 3, warmUpSeconds: 2 });
    reportRatios(figure, group, asThroughput(rows), { targets: { '--sandbox': atLeast(0.97) } });
  }
}

const parts = { json, files, startup, scale, sandbox, throughput: () => json().then(files) };
await runParts(parts, { onRequest: ['throughput'] });
