// A widget's words go in as text, never as HTML.
export const make = (tag, textContent, properties) =>
  Object.assign(document.createElement(tag), { textContent }, properties);

/** Resolves to the back end's JSON. */
export async function request(path, options) {
  const response = await fetch(path, options);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
