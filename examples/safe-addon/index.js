// Build first, with `npx node-gyp rebuild` or `cmake -S . -B build/Release && cmake --build build/Release`.
const { checksum } = require('./build/Release/checksum.node');

const bytes = Buffer.from([1, 2, 3]);
for (const args of [[bytes], [bytes, 1], [null], [bytes, -1], [bytes, 1e9]]) {
  try {
    console.log(checksum(...args));
  } catch (error) {
    console.log(`${error.name}: ${error.message}`);
  }
}
