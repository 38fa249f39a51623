// Says how an action went, without moving anything on the page.
import { type Content, el, fill } from "./dom.ts";
import { icon } from "./icons.ts";

const NOTICE_MS = 6000;

const status = el("div", { role: "status" });
const alert = el("div", { role: "alert" });
let expiry: number | undefined;

export const noticeArea = el("div", { class: "notices" }, status, alert);

export function clearNotices(): void {
  clearTimeout(expiry);
  fill(status);
  fill(alert);
}

function show(region: HTMLElement, mark: Content, message: Content): void {
  const dismiss = el("button", { type: "button", "aria-label": "Dismiss" }, icon("close"));
  dismiss.addEventListener("click", clearNotices);
  clearNotices();
  fill(region, el("div", { class: "notice" }, mark, el("p", {}, message), dismiss));
}

export function announceProgress(...message: Content[]): void {
  show(status, icon("dot"), message);
}

export function announce(...message: Content[]): void {
  show(status, icon("check"), message);
  expiry = setTimeout(clearNotices, NOTICE_MS);
}

export function announceFailure(...message: Content[]): void {
  show(alert, icon("alert"), message);
}
