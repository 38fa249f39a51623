// An address or a file that a page hands to the host. Either can carry data out of a closed page, so a person decides.

import { safeFileName, saveFile } from "../common/save-file.ts";
import { RemoteComponentError } from "../protocol/errors.ts";
import { MAX_URL_LENGTH } from "../protocol/remote-messages.ts";
import { create, sharedStyles } from "./dom.ts";
import type { Stage } from "./stage.ts";

export interface LinkDetail {
  url: string;
}

export interface DownloadDetail {
  name: string;
  file: Blob;
}

export type Exit = { publisher: string } & (
  | { type: "link"; detail: LinkDetail }
  | { type: "download"; detail: DownloadDetail; isAllowed: boolean }
);

/** So that the second half of a double click cannot land on the question. */
const ARMING_MS = 500;

/** Throws unless a browser may be sent to `text`. */
export function readLink(text: string): URL {
  const url = text.length <= MAX_URL_LENGTH && URL.canParse(text) && new URL(text);
  if (url && /^(https?|mailto|tel):$/.test(url.protocol) && !url.username && !url.password) return url;
  throw new RemoteComponentError(
    "blocked",
    `The link to ${text.slice(0, 200)} was not followed. It must be an http, https, mailto or tel address with no ` +
      `user name, of at most ${MAX_URL_LENGTH} characters.`,
  );
}

/** A download with no name of its own takes the last part of its address. */
export function readFileName(given: string, url: unknown): string {
  const inUrl = typeof url === "string" && URL.canParse(url) && new URL(url).pathname.split("/").pop();
  return safeFileName(given || inUrl || "");
}

const addStyles = sharedStyles(`
.question {
  inset: auto 16px 24px; margin: 0 auto; box-sizing: border-box; width: min(30em, 100vw - 32px); padding: 1em;
  border: 1px solid #8886; border-radius: 12px; box-shadow: 0 12px 32px #0004; color: CanvasText; background: Canvas;
  font: 14px/1.4 system-ui, sans-serif; text-align: start; overflow-wrap: anywhere;
}
.question code { display: block; max-height: 7em; margin: .6em 0 1em; overflow: auto; font: 13px/1.4 ui-monospace, monospace }
.question nav { display: flex; gap: .6em; justify-content: end }
.question button { width: auto; height: auto; padding: .45em 1.1em; border: 1px solid #8888; border-radius: 8px; color: inherit; background: none; font: inherit; cursor: pointer }
.question button:last-child { color: Canvas; background: CanvasText }
.question button:disabled { opacity: .5 }
`);

export function takeExit(exit: Exit, stage: Stage): void {
  if (exit.type === "download" && exit.isAllowed) saveFile(exit.detail.name, exit.detail.file);
  else askAbout(exit, stage);
}

/** Asks the person, unless a question is open already: the address must not change while they read it. */
function askAbout(exit: Exit, { root, hasFocus, view }: Stage): void {
  if (root.querySelector(".question")) return;
  const [action, subject, verb] =
    exit.type === "link"
      ? ["open this address", exit.detail.url, "Open"]
      : ["save this file", exit.detail.name, "Save"];
  const [cancel, accept] = [create("button", {}, "Cancel"), create("button", { disabled: "" }, verb)];
  const label = `${exit.publisher} wants to ${action}:`;
  const attributes = {
    class: "question",
    part: "question",
    popover: "manual",
    role: "alertdialog",
    "aria-label": label,
  };
  const question = create(
    "div",
    attributes,
    label,
    create("code", { dir: "ltr" }, subject),
    create("nav", {}, cancel, accept),
  );

  const close = (): void => {
    if (hasFocus) view?.focus();
    question.remove();
  };
  cancel.onclick = close;
  question.onkeydown = ({ key }) => void (key === "Escape" && close());
  accept.onclick = () => {
    close();
    if (exit.type === "link") open(exit.detail.url, "_blank", "noreferrer");
    else saveFile(exit.detail.name, exit.detail.file);
  };
  setTimeout(() => accept.removeAttribute("disabled"), ARMING_MS);

  addStyles(root);
  root.append(question);
  question.showPopover();
  if (hasFocus) cancel.focus();
}
