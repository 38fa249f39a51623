// The hash that binds a shim's origin to one product, salt and parent.

const SEPARATOR = "$@#|";

export async function sha256(bytes: BufferSource): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export async function shimHash(product: string, salt: ArrayBuffer, parentOrigin: string): Promise<string> {
  const joined = await new Blob([product, SEPARATOR, salt, SEPARATOR, parentOrigin]).arrayBuffer();
  return BigInt(`0x${await sha256(joined)}`)
    .toString(36)
    .padStart(50, "0");
}
