// stanchion.json: only coded errors, agreement with the JSON Schema, and `learn` can edit whatever was accepted.
import assert from 'node:assert/strict';
import { orNothing, product, reference, unlessRefused } from '../support.mjs';

const { parseConfig } = product('config/file');
const { addToPolicy } = product('permissions/learn/edit-policy');
const { clientIdentifier } = product('operations/offenders/identity');
const Ajv = reference('ajv');
const fitsSchema = new Ajv().compile(product('config/schema').jsonSchema());

const sections = [
  { version: 1, mode: 'audit', log: './events.jsonl', telemetry: { prometheus: '[::1]:9464', openTelemetry: true } },
  { timeouts: { callback: '250ms', task: 'off', trackRequests: 'auto', waitForever: ['./a'], maxStuckThreads: 4 } },
  { timeouts: { routes: { 'POST /a/:id/*': '1.5s' }, packages: { '@a/b': '2m' } } },
  { offenders: { strikes: 3, store: 'redis://:p%40@h:1/0', trustedProxies: ['10.0.0.0/8', 'unix'], exempt: ['::1'] } },
  { permissions: { app: { net: ['a.b:443', 'unix:./s'], env: ['A_*'], deny: { sys: ['uid'] } }, packages: {} } },
  { permissions: { packages: { st: { read: ['./public', 'package:a'], run: false, dependencies: ['ms'] } } } },
  { policies: { a: './a.js', st: { chroot: '.', restrictClients: [{ clients: ['::1'], paths: ['/a'] }] } } },
];
export const seeds = [
  ...sections.flatMap((section) => [JSON.stringify(section), JSON.stringify(section, null, 2)]),
  '// top\r\n{ "permissions": { /* a */ "packages": { "st": { "read": [ // b\r\n"./z", /* c */ ], }, }, }, }',
];
export const words = [
  ...'{ } [ ] , : " true false null {} [] "" // /**/ /* * / \\u0000 \\n off ms'.split(' '),
  '//c\n',
];

const FILE = '/project/stanchion.json';
const ADDITIONS = [
  { holder: ['packages', 'st'], key: 'read', entry: './new' },
  { holder: ['packages', 'st'], key: 'run', entry: 'git' },
  { holder: ['app'], key: 'env', entry: true },
];

export function check(text) {
  const config = unlessRefused(() => parseConfig(text, FILE));
  // A comment rules out the fast path for plain JSON.
  assert.deepEqual(
    config,
    unlessRefused(() => parseConfig(`//\n${text}`, FILE)),
  );
  if (!config) return false;
  const json = orNothing(() => JSON.parse(text));
  if (json) assert.ok(fitsSchema(json), JSON.stringify(fitsSchema.errors));
  if (config.offenders) clientIdentifier(config.offenders);

  const edited = addToPolicy(text, ADDITIONS);
  const { permissions, ...others } = parseConfig(edited, FILE);
  assert.deepEqual({ ...others, permissions: undefined }, { ...config, permissions: undefined });
  const [before, after] = [config.permissions?.packages?.get('st')?.read, permissions.packages.get('st').read];
  if (before === true) assert.equal(after, true);
  else assert.deepEqual(new Set(after), new Set([...(before || []), './new']));
  assert.equal(permissions.app.env, true);
  assert.equal(addToPolicy(edited, ADDITIONS), edited, 'a second edit adds nothing');
  return true;
}
