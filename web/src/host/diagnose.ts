// Works out why a frame loaded and said nothing. Browsers tell an embedder nothing, so this asks the server.

const MAX_INSPECTED_BYTES = 1024 * 1024;

export async function explainSilence(url: URL, signal: AbortSignal): Promise<string> {
  const get = (mode: RequestMode): Promise<Response | undefined> =>
    fetch(url, { mode, signal, credentials: "omit", cache: "no-store", referrerPolicy: "strict-origin" }).catch(
      () => undefined,
    );
  const response = (await get("cors")) ?? (await get("no-cors"));
  const ancestors = `its frame-ancestors policy does not list ${window.origin}`;

  if (!response) return "its server could not be reached. Check the address, and this page's own CSP.";
  if (response.type === "opaque") {
    return (
      `its server answers, but does not let this page read the answer. Either ${ancestors}, ` +
      "or the answer is an error or lacks the runtime. The browser's console says which."
    );
  }
  if (!response.ok) return `its server answered ${response.status}. Check the address.`;
  if (!(await mentionsRuntime(response))) {
    return "it has no runtime. Serve it through remote_components, or add rc-runtime.js to it.";
  }
  return `its runtime did not run. Either ${ancestors}, or a CSP blocks the frame or the script, or the script is missing.`;
}

async function mentionsRuntime({ body }: Response): Promise<boolean> {
  const reader = body?.pipeThrough(new TextDecoderStream("latin1")).getReader();
  let text = "";
  while (reader && text.length < MAX_INSPECTED_BYTES) {
    const chunk = await reader.read().catch(() => undefined);
    if (!chunk?.value) break;
    text += chunk.value;
  }
  return /rc-runtime|rc\/initialize/.test(text);
}
