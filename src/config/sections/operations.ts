/** Keys of `timeouts` that set budgets by route and by package. */
export const budgetFields = {};

/** Top-level keys. */
export const operationsFields = {};
