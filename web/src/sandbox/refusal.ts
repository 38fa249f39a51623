// Stands in for a page that the server refuses: a host cannot read a frame's status code.

import { readSettings, showRefusal, tellAppsHost, tellShimHost } from "./page.ts";

const { reason, apps } = readSettings<{ reason: string; apps: boolean }>();
showRefusal(reason);
if (apps) tellAppsHost("error", reason);
else tellShimHost(reason);
