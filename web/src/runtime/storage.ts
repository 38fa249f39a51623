// An opaque page has no storage, and merely asking for it throws. This gives it some that lasts as long as the page.

let warned = false;

/** Asking the browser for storage makes the page wait for another process, so that is left until the page asks. */
export function provideStorage(): void {
  replaceWhenDenied(window, "localStorage", memoryStorage());
  replaceWhenDenied(window, "sessionStorage", memoryStorage());
  // As in a browser that refuses cookies.
  if (origin === "null") replaceWhenDenied(document, "cookie", "");
}

function replaceWhenDenied(owner: object, name: string, value: unknown): void {
  const native = (owner as { __lookupGetter__(name: string): () => unknown }).__lookupGetter__(name);
  const get = (): unknown => {
    try {
      return native.call(owner);
    } catch {
      if (!warned) console.warn("rc: this page has no origin, so its storage is in memory.");
      warned = true;
      return value;
    }
  };
  Object.defineProperty(owner, name, { get, set() {} });
}

/** As in the real one, the items are its own properties. */
function memoryStorage(): object {
  const items: Record<string, string> = Object.create({
    getItem: (key: string) => (Object.hasOwn(items, key) ? items[key] : null),
    setItem: (key: string, value: unknown) => Reflect.set(items, key, String(value)),
    removeItem: (key: string) => delete items[key],
    clear: () => Object.keys(items).map((key) => delete items[key]),
    key: (index: number) => Object.keys(items)[index] ?? null,
    get length() {
      return Object.keys(items).length;
    },
  });
  return new Proxy(items, { set: (_, key, value) => Reflect.set(items, key, String(value)) });
}
