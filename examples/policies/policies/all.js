module.exports = [require('./repair-traversal.js'), require('./add-hsts.js'), require('./drop-writes.js')];
