import { operationsFields } from './sections/operations.js';
import { permissionsFields } from './sections/permissions.js';
import { policiesFields } from './sections/policies.js';
import { timeoutsSection } from './sections/timeouts.js';
import { type ValueOf, choice, described, integer, object, path, refine, size, text } from './shape.js';

const version = refine({ ...integer(1, 1000), expected: 'the number 1' }, (value, reject) =>
  value === 1 ? value : reject(`is ${value}, and this Stanchion reads version 1. Upgrade Stanchion.`),
);

export const configShape = object({
  $schema: text,
  version: { ...version, schema: { const: 1 } },
  mode: described(
    '`audit` only reports, apart from `runWithTimeout`. `off` runs the program untouched. Default: enforce.',
    choice('enforce', 'audit', 'off'),
  ),
  log: described('A file that gets one JSON object for each event.', path),
  timeouts: timeoutsSection,
  crashes: described(
    'What an uncaught error does when it surely belongs to one client. Default: contain.',
    choice('contain', 'exit'),
  ),
  memory: object({
    limit: described("The resident size that the process must stay under. Default: the container's limit.", size),
    request: described('The most that one request may hold. Default: off.', size),
  }),
  ...permissionsFields,
  ...policiesFields,
  ...operationsFields,
});

export type Config = ValueOf<typeof configShape>;

export function jsonSchema(): object {
  return { $schema: 'http://json-schema.org/draft-07/schema#', title: 'stanchion.json', ...configShape.schema };
}
