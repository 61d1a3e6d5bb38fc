/** The browser reads the address some time after the click, and does not say when. */
const KEPT_MS = 60_000;

/** Saves a file. Its type is dropped, so that nothing in it can ever be opened as a page of ours. */
export function download(file: Blob, name: string): void {
  const href = URL.createObjectURL(file.slice(0, file.size, "application/octet-stream"));
  saveUrl(href, name, () => URL.revokeObjectURL(href));
}

/** `release` is called once the address is no longer needed. */
export function saveUrl(href: string, name: string, release: () => void): void {
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(release, KEPT_MS);
}
