import { RemoteComponent } from "caddy-widgets/react";
import { useState } from "react";

export default function Stream() {
  const [html, setHtml] = useState(null);
  const [renders, setRenders] = useState(0);
  function ask() {
    const { readable, writable } = new TransformStream();
    window.answer = writable.getWriter();
    setHtml(readable);
  }
  return (
    <>
      <button type="button" onClick={ask}>Ask</button>
      <button type="button" onClick={() => setRenders(renders + 1)}>Render</button>
      {html && <RemoteComponent html={html} props={{ renders }} timeout={60_000} />}
    </>
  );
}
