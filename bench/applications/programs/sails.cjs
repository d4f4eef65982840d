// A JSON greeting through the router and default middleware of Sails. With sessions on, each request would keep a new
// one, and with user hooks on, it would read every package of the other applications.
const sails = require('sails');

const settings = {
  // Sails takes the number 0 for no setting.
  port: '0',
  explicitHost: '127.0.0.1',
  log: { level: 'error' },
  globals: false,
  hooks: { session: false, userhooks: false },
  routes: { 'GET /': (request, response) => response.json({ hello: 'world' }) },
};
sails.lift(settings, (error) => {
  if (error) throw error;
  console.log(`port ${sails.hooks.http.server.address().port}`);
});
