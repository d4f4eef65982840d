import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import path from 'node:path';
import { packageRoot, project } from '../../support/project.mjs';

export const load = (file) => createRequire(import.meta.url)(path.join(packageRoot, 'dist/addons', file));
const { discover } = load('project/discover.js');

export const checkFolder = (folder) => load('check.js').check(discover(folder));
export const fixFolder = (folder, options) => load('fix.js').fix(discover(folder), options);

/** Each API's binding around a body, with the build file that goes with it. */
export const ADDONS = {
  v8: (body) => ({ 'a.cc': `void Run(const v8::FunctionCallbackInfo<v8::Value>& info) {\n${body}\n}\n` }),
  nan: (body) => ({ 'a.cc': `NAN_METHOD(Run) {\n${body}\n}\n` }),
  c: (body) => ({
    'a.c': `napi_value Run(napi_env env, napi_callback_info info) {
  size_t argc = 3;
  napi_value argv[3];
  napi_get_cb_info(env, info, &argc, argv, NULL, NULL);\n${body}\n  return NULL;\n}\n`,
  }),
  throwing: (body) => ({ 'a.cc': `Napi::Value Run(const Napi::CallbackInfo& info) {\n${body}\n}\n` }),
  noexcept: (body) => ({
    ...ADDONS.throwing(body),
    'binding.gyp': "{'targets': [{'defines': ['NAPI_DISABLE_CPP_EXCEPTIONS']}]}",
  }),
};

export function addonFolder(api, body, prelude = '') {
  const files = ADDONS[api](body);
  const [main] = Object.keys(files);
  return project({ ...files, [main]: `${prelude}\n${files[main]}` });
}

/** The findings for a body, as "severity rule". */
export async function verdicts(api, body, prelude) {
  const { findings, skipped } = await checkFolder(addonFolder(api, body, prelude));
  assert.deepEqual(skipped, []);
  return findings.map(({ severity, rule }) => `${severity} ${rule}`).sort();
}
