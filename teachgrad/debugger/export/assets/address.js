// Keeps a page's address up to date. The replay and the playground both use it.

// Browsers refuse to change the address more often than about this.
const MAX_CHANGES = 80;
const PERIOD_MILLISECONDS = 30_000;
let recentChanges = 0;
let postponed = 0;

export const readAddress = () => new URLSearchParams(location.hash.slice(1));

/** @param {Record<string, string>} fields @param {boolean} isJump  Back should undo it */
export function writeAddress(fields, isJump) {
  const hash = `#${new URLSearchParams(fields)}`;
  const write = () => history[isJump ? "pushState" : "replaceState"](null, "", hash);
  clearTimeout(postponed);
  if (hash === location.hash) return;
  if (recentChanges >= MAX_CHANGES) {
    postponed = setTimeout(write, 400);
    return;
  }
  recentChanges++;
  setTimeout(() => recentChanges--, PERIOD_MILLISECONDS);
  write();
}
