const sqlite = process.getBuiltinModule('node:sqlite');

const ENDLESS = 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n';
const query = (run) => ({ sync: true, prepare: () => new sqlite.DatabaseSync(':memory:'), run });

if (sqlite) {
  module.exports = {
    'DatabaseSync.exec': query((database) => database.exec(ENDLESS)),
    'StatementSync.get': query((database) => database.prepare(ENDLESS).get()),
    'StatementSync.all': query((database) => database.prepare(ENDLESS).all()),
    'StatementSync.run': query((database) => database.prepare(ENDLESS).run()),
    'StatementSync.iterate': query((database) => [...database.prepare(ENDLESS).iterate()]),
    ...(sqlite.DatabaseSync.prototype.createTagStore && {
      'SQLTagStore.get': query((database) => database.createTagStore().get([ENDLESS])),
    }),
  };
}
