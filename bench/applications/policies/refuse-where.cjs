const { Policy } = require('stanchion');

module.exports = new Policy()
  .before('Collection.find')
  .if((_collection, [query]) => Object.values(query ?? {}).some((test) => test?.$where))
  .deny('a query may not run code')
  .build();
