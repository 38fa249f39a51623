// Saves a file that an untrusted page has handed to the host.

const MAX_NAME_LENGTH = 200;
const DOWNLOAD_START_MS = 60_000;

/** Returns a name with no folder, and with no character that hides or reorders others. A long one keeps its end. */
export function safeFileName(name: string): string {
  return (
    name
      .slice(-MAX_NAME_LENGTH)
      .replace(/[\p{C}/\\]/gu, "_")
      .trim() || "download"
  );
}

export function saveFile(name: string, content: BlobPart): void {
  // The URL has the host's origin, so the file must not have a type that a browser would show as a page.
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: safeFileName(name) }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_START_MS);
}
