/** Whether a `timeout` or `memory` event tells of a call that a hot spot stopped early, or refused. */
export const isCutShort = (event: Record<string, unknown>): boolean =>
  event.hotSpot === true || event.refused === 'hot-spot';
