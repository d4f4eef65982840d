/** Top-level keys. */
export const policiesFields = {};
