// libraries.cjs NAME: does one unit of work for each message, and replies with the CPU time that it took.
const { readFileSync } = require('node:fs');
const library = require('node:module').createRequire(`${__dirname}/../../test/timeouts/packages/`);

const textOf = (name) => readFileSync(library.resolve(name), 'utf8');
const workloads = {
  typescript() {
    const [{ transpileModule }, source] = [library('typescript'), textOf('express/lib/response.js')];
    return () => transpileModule(source, {});
  },
  marked() {
    const [{ parse }, source] = [library('marked'), textOf('express/Readme.md').repeat(10)];
    return () => parse(source);
  },
  pako() {
    const [{ deflate, inflate }, source] = [library('pako'), Buffer.from(textOf('lodash')).subarray(0, 150_000)];
    return () => inflate(deflate(source));
  },
};

const work = workloads[process.argv[2]]();
process.on('message', () => {
  const before = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(before);
  process.send((user + system) / 1000);
});
