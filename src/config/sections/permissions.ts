/** Top-level keys. */
export const permissionsFields = {};
