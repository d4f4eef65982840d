// Read at start-up, so that no dependency can choose what runs as the helper.
import path from 'node:path';

/** The helper inherits only what decides which libraries load and which algorithms OpenSSL offers. */
const VARIABLES = /^(OPENSSL_(CONF|MODULES|ENGINES)|(DY)?LD_LIBRARY_PATH)$/;
const FLAGS = /^--(openssl-(legacy-provider|shared-config|config=.+)|(enable|force)-fips)$/;

const names = Object.keys(process.env).filter((name) => VARIABLES.test(name));
const flags = [...(process.env.NODE_OPTIONS?.split(' ') ?? []), ...process.execArgv].filter((flag) => FLAGS.test(flag));

export const launch: [command: string[], names: string[], values: string[]] = [
  [process.execPath, ...flags, path.join(__dirname, 'main.js')],
  names,
  names.map((name) => process.env[name]!),
];
