// The methods by which the page acts outside the frame on a widget's behalf.

import { saveFile } from "../common/save-file.ts";
import { arrayOf, isObject, object, string, stringOfLength } from "../rpc/shape.ts";
import type { Meta } from "../sdk/api.d.ts";
import { failure } from "../sdk/wire.ts";
import { decodeFile, pickFiles } from "./files.ts";
import { parseWebUrl, requirePermission } from "./grants.ts";
import type { Lease } from "./lease.ts";
import { checkMetaSize } from "./meta.ts";
import { boolean, checkLimit, MB, type Method, type Methods, method, nullish } from "./method.ts";
import type { Manifest } from "./session.ts";

const MAX_URL_LENGTH = 8192;
const MAX_CLIPBOARD_LENGTH = MB;

export interface PaneRequest {
  /** The id of the widget that asks. */
  from: string;
  view: string;
  meta: Meta;
  split: string | undefined;
}

/** Resolves to the new pane's id, or to nothing if the host has no such view. */
export type PaneOpener = (request: PaneRequest) => string | undefined | Promise<string | undefined>;

const short = stringOfLength(0, 200);
const fileTypes = (value: unknown): value is string | string[] =>
  stringOfLength(0, 2000)(value) || arrayOf(short, 100)(value);

export function hasUserActivation(): boolean {
  return navigator.userActivation?.isActive === true;
}

export function hostMethods(widget: Manifest, lease: Lease, paneOpener: () => PaneOpener | undefined): Methods {
  // The page checks first, and then has Caddy check too.
  const checkPermission = async (permission: string): Promise<void> => {
    requirePermission(widget, permission);
    await lease.check(permission);
  };
  const needs =
    (permission: string, run: Method): Method =>
    async (...given) => {
      await checkPermission(permission);
      return run(...given);
    };

  return {
    "ui.openUrl": needs(
      "links:open",
      method("{url}", object({ url: string }), ({ url }) => {
        checkLimit(url.length, MAX_URL_LENGTH, "characters in a url");
        window.open(parseWebUrl(url), "_blank", "noopener,noreferrer");
      }),
    ),
    "clipboard.writeText": needs(
      "clipboard:write",
      method("{text}", object({ text: string }), ({ text }) => writeClipboard(text)),
    ),
    "files.pick": needs(
      "files",
      method(
        "{accept?, multiple?}",
        object({ accept: nullish(fileTypes), multiple: nullish(boolean) }),
        async ({ accept, multiple }, signal) => {
          requireClick();
          return { files: await pickFiles(String(accept ?? ""), multiple === true, signal) };
        },
      ),
    ),
    "files.save": needs(
      "files",
      method("{name, type?, dataBase64}", object({ name: string, dataBase64: string }), ({ name, dataBase64 }) => {
        requireClick();
        saveFile(name, decodeFile(dataBase64));
        return { saved: true };
      }),
    ),
    "panes.open": method(
      "{view, meta?, split?}",
      object({ view: short, meta: nullish(isObject), split: nullish(short) }),
      async ({ view, meta, split }) => {
        const isOwn = widget.contributes.panes.some(({ name }) => view === `ext:${widget.id}/${name}`);
        await (isOwn ? lease.check() : checkPermission("panes"));
        checkMetaSize(meta ?? {});
        const open = paneOpener();
        if (!open) throw failure("unavailable", "This host application has no panes to open.");
        const pane = await open({ from: widget.id, view, meta: meta ?? {}, split: split ?? undefined });
        if (!string(pane)) throw failure("not_found", `The host application has no view "${view}"; name another.`);
        return { pane };
      },
    ),
  };
}

function requireClick(): void {
  if (!hasUserActivation()) throw failure("unavailable", "This works only on a click; call it from a click handler.");
}

async function writeClipboard(text: string): Promise<void> {
  checkLimit(text.length, MAX_CLIPBOARD_LENGTH, "characters on the clipboard");
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    throw failure("unavailable", "The browser refused the clipboard; call this on a click, in a host on HTTPS.");
  }
}
