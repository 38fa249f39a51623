// Works out why a frame that has loaded says nothing. Browsers do not tell, so this asks the gate.

import { arrayOf, object, optional, string } from "../rpc/shape.ts";
import { type StopReason, WidgetStop } from "./stop.ts";

const diagnosis = object({ problems: arrayOf(string, Infinity), scripts: optional(arrayOf(string, Infinity)) });

/** Resolves to nothing if no cause is found. */
export async function explainSilence(page: URL, signal: AbortSignal): Promise<WidgetStop | undefined> {
  const ask = (url: URL, method: string): Promise<Response | undefined> =>
    fetch(url, { method, credentials: "omit", cache: "no-store", referrerPolicy: "no-referrer", signal }).catch(
      () => undefined,
    );
  const ancestors = [location.origin, ...(location.ancestorOrigins ?? [])].join(" ");
  const response = await ask(new URL(`?${new URLSearchParams({ "widget-frame-diagnose": ancestors })}`, page), "GET");
  if (!response?.ok) return explainFailure("Its page", page, response);

  const found: unknown = await response.json().catch(() => undefined);
  if (!diagnosis(found)) return undefined;
  if (found.problems.length > 0) return cannotStart("load", found.problems.join(" "));
  const failures = (found.scripts ?? []).map(async (path) => {
    const url = new URL(path, page);
    const answer = await ask(url, "HEAD");
    return answer?.ok ? undefined : explainFailure(`Its script ${url.pathname.split("/").at(-1)}`, url, answer);
  });
  return (await Promise.all(failures)).find(Boolean);
}

async function explainFailure(what: string, { origin }: URL, response: Response | undefined): Promise<WidgetStop> {
  if (!response) {
    const advice = "If that lasts, check the name, its certificate and any proxy in between.";
    return cannotStart("unreachable", `${what} could not be fetched from ${origin}. ${advice}`);
  }
  const { status, headers } = response;
  const said = headers.get("content-type")?.startsWith("text/plain") ? (await response.text()).slice(0, 300) : "";
  const reason = status >= 500 ? "unreachable" : status === 403 || status === 409 ? "unapproved" : "load";
  return cannotStart(reason, `${what} was answered with ${status}. ${said}`.trim());
}

function cannotStart(reason: StopReason, cause: string): WidgetStop {
  return new WidgetStop(reason, `The widget could not start. ${cause}`);
}
