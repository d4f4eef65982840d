import { parseArgs } from 'node:util';

/** Ends the run for a mistake on the command line. */
export function refuse(message) {
  console.error(`${message} See bench/README.md.`);
  process.exit(2);
}

const [flag, text] = [{ type: 'boolean' }, { type: 'string' }];
const FLAGS = { quick: flag, unpinned: flag, 'no-save': flag, 'no-rivals': flag, variants: text, line: text };
const NUMBERS = { rounds: text, seconds: text, 'warm-up': text, minutes: text, cost: text, count: text, seed: text };

function parse() {
  try {
    return parseArgs({ allowPositionals: true, options: { ...FLAGS, ...NUMBERS } });
  } catch (error) {
    return refuse(`${error.message.split('. ')[0]}.`);
  }
}

export const { values: options, positionals: names } = parse();
for (const name of Object.keys(NUMBERS).filter((it) => it in options)) {
  const value = Number(options[name]);
  if (!(value > 0 && value < Infinity)) refuse(`--${name} takes a number above 0, not "${options[name]}".`);
  options[name] = value;
}

/** How many rounds to run of a measurement that usually has `usual`. */
export const roundsOf = (usual) => Math.ceil(options.rounds ?? (options.quick ? usual / 3 : usual));
