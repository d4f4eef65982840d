// An attack is { run, sync?, prepare? }. `run` gets what `prepare` made, and stalls; it throws or rejects with the error.
const fs = require('node:fs');

/** Calls a function whose last argument is a callback. A throw, as opposed to an error in the callback, is a failure. */
function viaCallback(fn, ...args) {
  return new Promise((resolve, reject) => {
    try {
      fn(...args, (error, value) => (error ? reject(error) : resolve(value)));
    } catch (cause) {
      reject(new Error('thrown, not passed to the callback', { cause }));
    }
  });
}

/** The callback, Sync and promise forms of `module[name]`, as far as this Node has them. */
function everyForm(label, module, name, prepare, note = '') {
  const forms = [
    module[name] && [`${label}.${name}`, { run: (args) => viaCallback(module[name], ...args) }],
    module[`${name}Sync`] && [`${label}.${name}Sync`, { sync: true, run: (args) => module[`${name}Sync`](...args) }],
    module === fs &&
      fs.promises[name] &&
      name !== 'glob' && [`fs.promises.${name}`, { run: (args) => fs.promises[name](...args) }],
  ];
  return Object.fromEntries(
    forms.filter(Boolean).map(([title, attack]) => [`${title} ${note}`.trim(), { prepare, ...attack }]),
  );
}

module.exports = { viaCallback, everyForm };
