// The addons of bench/addons/sample.mjs, and a call for each sampled error that the report has no call for.

export const SEED = 1;
/** Older versions of NAN do not compile with Node 20. */
export const NAN = '2.30.0';

/** Published addons that need no device or server, that build with Node 20, and that no rule was tuned on. */
export const ADDONS = {
  'blake-hash': '2.0.0',
  blake2: '5.0.1',
  'bson-ext': '4.0.3',
  'cbor-extract': '2.2.3',
  cryptian: '0.0.8',
  diskusage: '1.2.0',
  ed25519: '0.0.5',
  erlpack: '0.1.4',
  highwayhash: '3.1.1',
  'hnswlib-node': '3.0.0',
  iltorb: '2.4.5',
  lzo: '0.4.11',
  mcrypt: '0.1.17',
  metrohash: '3.1.0',
  microtime: '3.1.1',
  murmurhash3: '0.5.0',
  'node-opus': '0.3.3',
  'node-stringprep': '0.8.0',
  'node-vad': '1.1.4',
  'node-zopfli': '2.1.4',
  oniguruma: '7.2.3',
  sse4_crc32: '7.0.0',
  userid: '1.2.5',
  'utf-8-validate': '6.0.6',
  'weak-napi': '2.0.2',
  webrtcvad: '1.0.1',
  xxhash: '0.3.0',
  'xxhash-addon': '2.1.0',
  'zlib-sync': '0.1.10',
  'zstd-napi': '0.0.13',
};

/** `native` is the binary. sample.mjs defines `bad`, `bytes`, `explode` and `throwing`. */
export const CALLS = {};
