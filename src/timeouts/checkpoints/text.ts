// A checkpoint names no variable, so it works in any scope and does nothing in a realm without these properties.
export const ALARM = '$stanchionAlarm';
export const CHECK = '$stanchionCheck';

const CONDITION = `true.${ALARM}?.[0]&&true.${CHECK}`;

/** By the rewriter's site kind. None needs a closing part, or changes what an `eval` returns. */
export const CHECKPOINTS = [`;if(${CONDITION});`, ` if(${CONDITION});else `, ` ${CONDITION}?0:`] as const;
