// libraries.cjs NAME: a unit is one call of that library.
const { readFileSync } = require('node:fs');
const { repeat, serveWork } = require('./worker.cjs');

const textOf = (name) => readFileSync(require.resolve(name), 'utf8');
const workloads = {
  typescript() {
    const [{ transpileModule }, source] = [require('typescript'), textOf('express/lib/response.js')];
    return () => transpileModule(source, {});
  },
  marked() {
    const [{ parse }, source] = [require('marked'), textOf('express/Readme.md').repeat(10)];
    return () => parse(source);
  },
  regexps() {
    const lines = textOf('express/Readme.md').split('\n');
    const work = (line) =>
      /^#+\s|https?:\/\/\S+/.test(line) +
      line.replace(/\b([a-z])(\w+)/g, '$2$1').split(/\s+/).length +
      line.search(/\d+/);
    return () => lines.reduce((sum, line) => sum + work(line), 0);
  },
  pako() {
    const [{ deflate, inflate }, source] = [require('pako'), Buffer.from(textOf('lodash')).subarray(0, 150_000)];
    return () => inflate(deflate(source));
  },
};

serveWork(repeat(workloads[process.argv[2]]()));
