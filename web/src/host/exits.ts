// An address or a file that a page hands to the host. Either can carry data out of a closed page, so a person decides.

import { RemoteComponentError } from "../protocol/errors.ts";
import { MAX_URL_LENGTH } from "../protocol/remote-messages.ts";
import { create, lazySheet } from "./dom.ts";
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

const MAX_NAME_LENGTH = 200;
/** So that the second half of a double click cannot land on the question. */
const ARMING_MS = 500;
const SAVING_MS = 60_000;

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

/** A name with no folder, and with no character that hides or reorders the others. It is cut at the front. */
export function readFileName(given: string, url: unknown): string {
  const name = given || (typeof url === "string" && URL.canParse(url) && new URL(url).pathname.split("/").pop()) || "";
  return (
    name
      .slice(-MAX_NAME_LENGTH)
      .replace(/[\p{C}/\\]/gu, "_")
      .trim() || "download"
  );
}

const sheet = lazySheet(`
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
  if (exit.type === "download" && exit.isAllowed) save(exit.detail);
  else askAbout(exit, stage);
}

/** Asks the person, unless a question is open already: the address must not change under their hand. */
function askAbout(exit: Exit, { root, hasFocus, view }: Stage): void {
  if (root.querySelector(".question")) return;
  const [wish, subject, verb] =
    exit.type === "link"
      ? ["open this address", exit.detail.url, "Open"]
      : ["save this file", exit.detail.name, "Save"];
  const [cancel, accept] = [create("button", {}, "Cancel"), create("button", { disabled: "" }, verb)];
  const label = `${exit.publisher} wants to ${wish}:`;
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
    else save(exit.detail);
  };
  setTimeout(() => accept.removeAttribute("disabled"), ARMING_MS);

  if (!root.adoptedStyleSheets.includes(sheet())) root.adoptedStyleSheets.push(sheet());
  root.append(question);
  question.showPopover();
  if (hasFocus) cancel.focus();
}

function save({ name, file }: DownloadDetail): void {
  // With its own type, the file could be opened as a page of the host's origin.
  const href = URL.createObjectURL(new Blob([file], { type: "application/octet-stream" }));
  create("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
}
