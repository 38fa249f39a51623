// Files that a person picks for a widget, or saves from one.

import { decode, encode } from "../common/base64.ts";
import type { PickedFile } from "../sdk/api.d.ts";
import { failure } from "../sdk/wire.ts";
import { checkLimit, MB } from "./method.ts";

const MAX_PICKED_BYTES = 25 * MB;

export async function pickFiles(
  accept: string,
  multiple: boolean,
  signal: AbortSignal,
): Promise<Omit<PickedFile, "bytes">[]> {
  const input = Object.assign(document.createElement("input"), { type: "file", accept, multiple });
  const files = await new Promise<File[]>((resolve) => {
    input.onchange = () => resolve([...(input.files ?? [])]);
    input.oncancel = () => resolve([]);
    // This listener also keeps the detached input from being collected while its dialog is open.
    signal.addEventListener("abort", () => input.dispatchEvent(new Event("cancel")));
    input.click();
  });
  if (files.length === 0) throw failure("cancelled", "No file was picked.");
  const total = files.reduce((sum, { size }) => sum + size, 0);
  checkLimit(total, MAX_PICKED_BYTES, "bytes of picked files");
  return Promise.all(
    files.map(async (file) => {
      const { name, type, size } = file;
      return { name, type, size, dataBase64: encode(await file.arrayBuffer()) };
    }),
  );
}

export function decodeFile(dataBase64: string): Uint8Array<ArrayBuffer> {
  try {
    return decode(dataBase64);
  } catch {
    throw failure("invalid_params", "dataBase64 is not base64; encode the bytes with base64.encode.");
  }
}
