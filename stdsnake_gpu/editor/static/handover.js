/** Unsaved edits that travel in the address from a stopped server's port to the next one's. */

export const UNSAVED = "stdsnake "; // begins the name of each tab's unsaved edits in the browser's storage

export function receiveFromAddress() {
  const { key, unsaved } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (key?.startsWith(UNSAVED) && unsaved) localStorage[key] = unsaved;
  history.replaceState(null, "", location.href.split("#")[0]);
}
