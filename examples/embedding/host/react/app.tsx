import { RemoteComponent, RemoteComponentProvider } from "caddy-widgets/react";
import { StrictMode, useState } from "react";
import { createRoot } from "react-dom/client";

function App() {
  const [count, setCount] = useState(0);
  const [status, setStatus] = useState("Loading…");
  return (
    <main>
      <RemoteComponent
        src={`http://widgets.localhost:${location.port}/counter.html`}
        frameTitle="Counter"
        props={{ count, onIncrement: () => setCount((before) => before + 1) }}
        onReady={() => setStatus("The counter is ready.")}
        onError={(error) => setStatus(error.message)}
      />
      <p>{status}</p>
    </main>
  );
}

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <RemoteComponentProvider overlayOrigins={[]}>
      <App />
    </RemoteComponentProvider>
  </StrictMode>,
);
