// Says how an action went, without moving anything on the page. Each notice goes when its cause does.
import { type Content, el, fill } from "./dom.ts";
import { type IconName, icon } from "./icons.ts";

const NOTICE_MS = 6000;

type Kind = "progress" | "success" | "question" | "failure" | "outage";
type Dismiss = () => void;

const status = el("div", { role: "status" });
const alert = el("div", { role: "alert" });

export const noticeArea = el("div", { class: "notices" }, status, alert);

export function clearNotices(): void {
  fill(status);
  fill(alert);
}

function clear(...kinds: Kind[]): void {
  for (const kind of kinds) for (const notice of noticeArea.querySelectorAll(`.${kind}-notice`)) notice.remove();
}

/** For when the approver moves on, to another view or another action. */
export const clearFailures = (): void => clear("failure", "outage");

/** For when the server answers again. */
export const clearOutages = (): void => clear("outage");

function show(region: HTMLElement, kind: Kind, mark: IconName, message: Content): Dismiss {
  const close = el("button", { type: "button", class: "dismiss", "aria-label": "Dismiss" }, icon("close"));
  const notice = el("div", { class: `notice ${kind}-notice` }, icon(mark), el("p", {}, message), close);
  const dismiss = (): void => {
    // Notices come last in the page, so from here Tab would leave it.
    if (notice.matches(":focus-within")) document.querySelector("h1")?.focus({ preventScroll: true });
    notice.remove();
  };
  close.addEventListener("click", dismiss);
  region.append(notice);
  return dismiss;
}

export const announceProgress = (...message: Content[]): Dismiss => show(status, "progress", "dot", message);

/** For a message with a button, which stays until it is answered. */
export const announceQuestion = (...message: Content[]): Dismiss => show(status, "question", "alert", message);

export function announce(...message: Content[]): void {
  clear("success");
  setTimeout(show(status, "success", "check", message), NOTICE_MS);
}

export function announceFailure(...message: Content[]): void {
  show(alert, "failure", "alert", message);
}

export function announceOutage(...message: Content[]): void {
  clearOutages();
  show(alert, "outage", "alert", message);
}
