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
export const CALLS = {
  'erlpack/js/encoder.h:135:32': "native.pack(throwing('a'))",
  'hnswlib-node/src/addon.cc:1143:25':
    "const index = new native.HierarchicalNSW('l2', 1); index.initIndex(4); index.addPoint(throwing(0, [0]), 1)",
  'hnswlib-node/src/addon.cc:117:27': 'new native.L2Space(1).distance(throwing(0, [0]), [0])',
  'hnswlib-node/src/addon.cc:1276:25':
    "const index = new native.HierarchicalNSW('l2', 1); index.initIndex(4); index.searchKnn(throwing(0, [0]), 1)",
  'hnswlib-node/src/addon.cc:207:27': 'new native.InnerProductSpace(1).distance(throwing(0, [0]), [0])',
  'hnswlib-node/src/addon.cc:553:25':
    "const index = new native.BruteforceSearch('l2', 1); index.initIndex(4); index.addPoint(throwing(0, [0]), 1)",
  'hnswlib-node/src/addon.cc:655:25':
    "const index = new native.BruteforceSearch('l2', 1); index.initIndex(4); index.searchKnn(throwing(0, [0]), 1)",
  'hnswlib-node/src/addon.cc:925:55':
    "let reads = 0; new native.HierarchicalNSW('l2', 1).initIndex({ get maxElements() { return reads++ ? explode() : 4; } })",
  'hnswlib-node/src/addon.cc:927:73':
    "let reads = 0; new native.HierarchicalNSW('l2', 1).initIndex({ maxElements: 4, get m() { return reads++ ? explode() : 4; } })",
  'hnswlib-node/src/addon.cc:934:65':
    "let reads = 0; new native.HierarchicalNSW('l2', 1).initIndex({ maxElements: 4, get randomSeed() { return reads++ ? explode() : 4; } })",
  'iltorb/src/dec/stream_decode.cc:38:35': 'new native.StreamDecode(false).transform({})',
  'iltorb/src/enc/stream_encode.cc:106:26': 'new native.StreamEncode(false, {}).transform(null)',
  'iltorb/src/enc/stream_encode.cc:107:35': 'new native.StreamEncode(false, {}).transform({})',
  'iltorb/src/enc/stream_encode.cc:15:16': "new native.StreamEncode(false, throwing('mode'))",
  'iltorb/src/enc/stream_encode.cc:29:16': "new native.StreamEncode(false, throwing('lgwin'))",
  'iltorb/src/enc/stream_encode.cc:50:16': "new native.StreamEncode(false, throwing('size_hint'))",
  'iltorb/src/enc/stream_encode.cc:64:16': "new native.StreamEncode(false, throwing('npostfix'))",
  'node-zopfli/src/png/zopflipng.cc:15:22': "native.pngcompress('a', 'b', throwing('lossy_transparent'))",
  'node-zopfli/src/png/zopflipng.cc:25:22': "native.pngcompress('a', 'b', throwing('lossy_8bit'))",
  'node-zopfli/src/png/zopflipng.cc:27:9': "native.pngcompress('a', 'b', { lossy_8bit: 'a', filter_strategies: 1 })",
  'node-zopfli/src/png/zopflipng.cc:40:35': "native.pngcompress('a', 'b', { filter_strategies: throwing(0, [0]) })",
  'node-zopfli/src/png/zopflipng.cc:64:22': "native.pngcompress('a', 'b', throwing('auto_filter_strategy'))",
  'node-zopfli/src/png/zopflipng.cc:74:22': "native.pngcompress('a', 'b', throwing('use_zopfli'))",
  'node-zopfli/src/png/zopflipng.cc:83:22': "native.pngcompress('a', 'b', throwing('num_iterations'))",
  'node-zopfli/src/png/zopflipng.cc:92:22': "native.pngcompress('a', 'b', throwing('num_iterations_large'))",
  'node-zopfli/src/zopfli-binding.cc:142:5': 'native.deflate()',
  'node-zopfli/src/zopfli-binding.cc:16:5': 'native.deflateSync(1, 1)',
  'node-zopfli/src/zopfli-binding.cc:47:39': "native.deflateSync(bytes(), 'gzip', throwing('verbose_more'))",
  'node-zopfli/src/zopfli-binding.cc:56:40': "native.deflateSync(bytes(), 'gzip', throwing('numiterations'))",
  'node-zopfli/src/zopfli-binding.cc:66:41': "native.deflateSync(bytes(), 'gzip', throwing('blocksplitting'))",
  'node-zopfli/src/zopfli-binding.cc:76:45': "native.deflateSync(bytes(), 'gzip', throwing('blocksplittinglast'))",
  'node-zopfli/src/zopfli-binding.cc:84:44': "native.deflateSync(bytes(), 'gzip', throwing('blocksplittingmax'))",
  'oniguruma/src/onig-scanner.cc:64:31': 'new native.OnigScanner(throwing(0, [0]))',
  'utf-8-validate/src/validation.cc:19:3': 'native(1)',
  'webrtcvad/src/vad.cc:56:5': "new native.VAD(16000, 1).process(1, 'a')",
  'zlib-sync/src/zlib_sync.cc:161:36': "new native.Inflate(throwing('chunkSize'))",
  'zlib-sync/src/zlib_sync.cc:166:23': "new native.Inflate(throwing('to'))",
};
