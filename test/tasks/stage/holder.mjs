// Runs inside fresh user, mount and network namespaces, and keeps them alive until its stdin closes.
// It mounts the stalling file system, and makes the only name server a loopback socket that never answers.
import { execFileSync, spawn } from 'node:child_process';
import dgram from 'node:dgram';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';

const [folder, daemon] = process.argv.slice(2);

function shadow(file, text) {
  const copy = path.join(folder, path.basename(file));
  fs.writeFileSync(copy, text);
  execFileSync('mount', ['--bind', copy, file]);
}

execFileSync('ip', ['link', 'set', 'lo', 'up']);
shadow('/etc/resolv.conf', 'nameserver 127.0.0.1\n');
shadow('/etc/nsswitch.conf', 'hosts: files dns\nservices: files\n');
shadow('/etc/hosts', '127.0.0.1 localhost\n::1 both.test\n127.0.0.2 both.test\n127.0.0.3 xn--bcher-kva.test\n');
// A name cache would answer from outside the namespaces.
if (fs.existsSync('/run/nscd')) execFileSync('mount', ['-t', 'tmpfs', 'none', '/run/nscd']);
await once(dgram.createSocket('udp4').bind(53, '127.0.0.1'), 'listening');

const options = { cwd: path.join(folder, 'backing'), stdio: ['ignore', 'pipe', 'inherit'] };
const server = spawn(daemon, ['-f', '-o', 'max_threads=1000', path.join(folder, 'mount')], options);
server.on('exit', () => process.exit(1));
await once(server.stdout, 'data');
console.log(`ready ${server.pid}`);
process.stdin.resume().on('end', () => process.exit());
