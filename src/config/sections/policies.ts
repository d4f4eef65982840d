import {
  type Shape,
  type ValueOf,
  boolean,
  choice,
  described,
  duration,
  either,
  isPackageName,
  list,
  object,
  path,
  record,
  refine,
  text,
} from '../shape.js';

const orOptions = <Options>(options: Shape<Options>): Shape<boolean | Options> => either(boolean, options);

const clientRule = refine(object({ clients: list(text), paths: list(text) }), ({ clients, paths }, reject) =>
  clients && paths ? { clients, paths } : reject('needs both "clients" and "paths".'),
);

const attachment = object({
  module: described('A file that exports a Policy, or a list of them.', path),
  membrane: described('Put a full membrane around the package. Default: false.', boolean),
  share: described('Dependencies that stay outside the boundary, shared with the program.', list(text)),
  securityHeaders: described(
    'Add security headers to its responses. An object changes a header, or drops it with false.',
    orOptions(record(either(boolean, text))),
  ),
  secureCookies: described(
    'Mark the cookies on its responses Secure and HttpOnly.',
    orOptions(object({ sameSite: choice('Strict', 'Lax', 'None'), readableByScripts: list(text) })),
  ),
  pathTraversalFilter: described(
    'Replace request URLs that climb out of a folder.',
    orOptions(object({ replacement: text, query: boolean })),
  ),
  readOnlyFileSystem: described(
    'Deny its writes, or drop them and report success.',
    orOptions(object({ writes: choice('deny', 'drop') })),
  ),
  chroot: described('The folder that it sees as the root of the file system.', path),
  hostAllowList: described('The only hosts that it may connect to.', list(text)),
  restrictClients: described('URL paths that it must not serve to given addresses.', list(clientRule)),
  timeBudget: described('The budget of each call into it.', duration),
});

export type Attachment = ValueOf<typeof attachment>;

const attachments = refine(
  record(
    either(
      refine(path, (module): Attachment => ({ module })),
      attachment,
    ),
  ),
  (packages, reject) => {
    const odd = [...packages.keys()].find((name) => !isPackageName(name));
    return odd === undefined ? packages : reject(`has the key "${odd}". Write one package's name, such as "st".`);
  },
);

/** Top-level keys. */
export const policiesFields = {
  policies: described("Each package's policy: the path of a policy module, or an object.", attachments),
};

/** The absolute paths of the policy modules that a config names. */
export function policyModules({ policies }: { policies?: Map<string, Attachment> }): string[] {
  return [...(policies?.values() ?? [])].flatMap(({ module }) => module ?? []);
}
