import { useEffect } from "react";
import { Outlet, Scripts } from "react-router";

export default function Root() {
  // StrictMode runs this twice.
  useEffect(() => {
    window.mounts = (window.mounts ?? 0) + 1;
  }, []);
  return (
    <html lang="en">
      <head>
        <meta charSet="utf-8" />
        <link rel="icon" href="data:," />
      </head>
      <body>
        <Outlet />
        <Scripts />
      </body>
    </html>
  );
}
