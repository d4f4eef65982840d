// A unit downloads a 512 KiB torrent to disk from a seed in this process, over loopback TCP, with no discovery.
const assert = require('node:assert');
const { once } = require('node:events');
const net = require('node:net');
const { promisify } = require('node:util');
const WebTorrent = require('webtorrent');
const { serveWork } = require('./worker.cjs');

// webtorrent has no option for the address that it listens on.
const { listen } = net.Server.prototype;
net.Server.prototype.listen = function (port, callback) {
  return listen.call(this, port, '127.0.0.1', callback);
};

const OFFLINE = { dht: false, tracker: false, lsd: false, utp: false, natUpnp: false, natPmp: false, webSeeds: false };
const content = Buffer.alloc(512 * 1024, 'torrent');
const [seeder, leecher] = [new WebTorrent(OFFLINE), new WebTorrent(OFFLINE)];

async function download({ torrentFile }) {
  const torrent = leecher.add(torrentFile, { path: 'data/copy' });
  await once(torrent, 'ready');
  torrent.addPeer(`127.0.0.1:${seeder.torrentPort}`);
  await once(torrent, 'done');
  assert.equal(torrent.downloaded, content.length);
  await promisify(torrent.destroy).call(torrent, { destroyStore: true });
}

seeder.seed(content, { name: `file-${process.pid}`, announceList: [], private: true, path: 'data/seed' }, (seed) =>
  serveWork(async (units) => {
    for (let done = 0; done < units; done++) await download(seed);
  }),
);
