// stanchion run --task-timeout 100ms examples/oniguruma/redos.cjs
// Under plain Node, the four runaway matches take every pool thread, and the last line never prints.
const { search } = require(process.argv[2] ?? './search.node');

async function main() {
  const runaways = Array.from({ length: 4 }, () => search('^(a|aa)+$', `${'a'.repeat(80)}!`).catch(String));
  const healthy = search('w\\w+', 'hello world');
  for (const runaway of runaways) console.log(await runaway);
  console.log('A healthy search still works:', await healthy);
}

main();
