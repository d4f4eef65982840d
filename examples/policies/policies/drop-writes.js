// Six functions are enough to show the idea. readOnlyFileSystem({ writes: 'drop' }) covers the rest of fs too.
const { Policy } = require('stanchion');

const policy = new Policy();
for (const name of ['write', 'writeFile', 'appendFile']) {
  policy.before(`fs.${name}`).skip();
  policy.before(`fs.${name}Sync`).skip();
}

module.exports = policy.build();
