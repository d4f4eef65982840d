const { randomBytes } = require('node:crypto');
const { finished } = require('node:stream/promises');
const zlib = require('node:zlib');
const { everyForm } = require('./forms.cjs');

const { BROTLI_PARAM_QUALITY, Z_FULL_FLUSH, ZSTD_c_compressionLevel: ZSTD_LEVEL } = zlib.constants;
const MEGABYTE = Buffer.alloc(1 << 20);
const once = (make, made) => () => (made ??= make());
const repeat = (bytes, times) => Buffer.concat(Array(times).fill(bytes));

/** Two letters in random order give a compressor the most matches to compare. */
const awkward = once(() => randomBytes(4 << 20).map((byte) => 97 + (byte & 1)));

/** Three gigabytes of zeros, with no end marker. */
const rawBomb = once(() => repeat(zlib.deflateRawSync(MEGABYTE, { finishFlush: Z_FULL_FLUSH }), 3000));
const zlibBomb = () => Buffer.concat([Buffer.of(0x78, 0x9c), rawBomb()]);
const gzipBomb = once(() => repeat(zlib.gzipSync(MEGABYTE), 3000));

/** After a flush, a block that repeats earlier zeros can itself be repeated. */
const brotliBomb = once(async () => {
  const stream = zlib.createBrotliCompress({ params: { [BROTLI_PARAM_QUALITY]: 2 } });
  const block = () => new Promise((resolve) => (stream.write(MEGABYTE), stream.flush(() => resolve(stream.read()))));
  const [first, second, third] = [await block(), await block(), await block()];
  return Buffer.concat([first, second, repeat(third, 3000)]);
});

/** One frame of blocks that each say "128 KB of zeros". */
const zstdBomb = () =>
  Buffer.concat([Buffer.from('28b52ffd0058', 'hex'), repeat(Buffer.from('02001000', 'hex'), 24_000)]);

const forms = (name, input, options = {}) => everyForm('zlib', zlib, name, async () => [await input(), options]);
const stream = (name, options) =>
  zlib[name] && {
    [`zlib.${name}`]: { prepare: awkward, run: (input) => finished(zlib[name](options).end(input).resume()) },
  };

module.exports = {
  ...forms('deflate', awkward, { level: 9 }),
  ...forms('deflateRaw', awkward, { level: 9 }),
  ...forms('gzip', awkward, { level: 9 }),
  ...forms('brotliCompress', awkward),
  ...forms('zstdCompress', awkward, { params: { [ZSTD_LEVEL]: 22 } }),
  ...forms('inflate', zlibBomb),
  ...forms('inflateRaw', rawBomb),
  ...forms('gunzip', gzipBomb),
  ...forms('unzip', gzipBomb),
  ...forms('brotliDecompress', brotliBomb),
  ...forms('zstdDecompress', zstdBomb),
  ...stream('createGzip', { level: 9 }),
  ...stream('createBrotliCompress'),
  ...stream('createZstdCompress', { params: { [ZSTD_LEVEL]: 19 } }),
};
