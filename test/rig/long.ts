/** Set by the `test:*` scripts, which also run what takes too long for `npm test`. */
export const LONG = Boolean(process.env.FAIRLEAD_LONG);
