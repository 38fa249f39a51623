const CSS = `
:host { display: block; height: 320px }
:host([hidden]), [hidden], :host([bare]) :is(header, .toasts) { display: none !important }
* { box-sizing: border-box }
.frame {
  position: relative; display: flex; flex-direction: column; height: 100%; overflow: hidden;
  border: 1px solid var(--am-border); border-radius: var(--am-radius);
  background: var(--am-bg); color: var(--am-fg); font: 14px/1.4 var(--am-font);
}
:host([bare]) .frame { border: 0; border-radius: 0 }
header {
  display: flex; flex: none; gap: 4px; align-items: center; height: 38px; padding: 0 6px 0 12px;
  border-bottom: 1px solid var(--am-border); background: color-mix(in srgb, var(--am-fg) 4%, var(--am-bg));
}
.title, button { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; unicode-bidi: isolate }
.title { flex: 1 1 auto; min-width: 25%; font-weight: 600 }
.actions { display: flex; gap: 4px; min-width: 0 }
button {
  padding: 3px 8px; border: 1px solid transparent; border-radius: var(--am-radius);
  background: none; color: inherit; font: inherit; cursor: pointer;
}
button:hover:enabled { background: color-mix(in srgb, var(--am-fg) 10%, transparent) }
button:disabled { color: var(--am-muted); cursor: default }
button:focus-visible { outline: 2px solid var(--am-accent); outline-offset: -2px }
.more { flex: none }
.stage { position: relative; flex: 1; min-height: 0; overflow: auto }
iframe { position: absolute; inset: 0; width: 100%; height: 100%; border: 0 }
.menu, .toast {
  border: 1px solid var(--am-border); border-radius: var(--am-radius);
  background: var(--am-bg); box-shadow: 0 4px 14px #0003;
}
.menu {
  position: absolute; z-index: 2; top: 36px; right: 6px; min-width: 150px; max-width: calc(100% - 12px);
  max-height: calc(100% - 42px); padding: 4px; overflow: auto;
}
.menu button { display: block; width: 100%; padding: 5px 10px; text-align: start }
hr { margin: 4px 0; border: 0; border-top: 1px solid var(--am-border) }
.toasts { position: absolute; inset: auto 10px 10px; display: grid; gap: 6px; justify-items: start; pointer-events: none }
.toast { padding: 6px 10px; border-inline-start: 4px solid var(--am-accent); overflow-wrap: anywhere }
.toast.success { border-inline-start-color: var(--am-success) }
.toast.warning { border-inline-start-color: var(--am-warning) }
.toast.error { border-inline-start-color: var(--am-error) }
.notice, .cover {
  position: absolute; z-index: 1; inset: 0; display: grid; gap: 12px; place-content: safe center; justify-items: center;
  padding: 16px; overflow: auto; background: var(--am-bg); text-align: center; overflow-wrap: anywhere;
}
.cover { background: color-mix(in srgb, var(--am-bg) 70%, transparent) }
.cover p {
  max-width: 30em; margin: 0; padding: 10px 14px; border: 1px solid var(--am-border); border-radius: var(--am-radius);
  background: var(--am-bg); box-shadow: 0 4px 14px #0003;
}
.notice p { max-width: 36em; margin: 0; color: var(--am-muted) }
.notice button { padding: 5px 14px; border-color: var(--am-border) }
`;

/** A constructed sheet works under a host's CSP that forbids inline styles. */
export const sheet = new CSSStyleSheet();
sheet.replaceSync(CSS);
