// The page's own check of a widget's permissions. Caddy makes the second.

import { failure } from "../sdk/wire.ts";
import type { Manifest } from "./session.ts";

export function requirePermission({ permissions }: Manifest, permission: string): void {
  if (!permissions.includes(permission)) throw denied(permission);
}

export function requireOrigin({ permissions }: Manifest, url: URL): void {
  if (!permissions.some((permission) => grantsOrigin(permission, url))) throw denied(`net:${url.origin}`);
}

export function parseWebUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw failure("invalid_params", "The url is not an absolute http(s) address; send one such as https://example.com/.");
}

function grantsOrigin(permission: string, url: URL): boolean {
  const [, scheme, wildcard, host] = /^net:(https?:\/\/)(\*\.)?(.+)$/.exec(permission) ?? [];
  if (!scheme || !URL.canParse(scheme + host)) return false;
  const granted = new URL(scheme + host);
  const hostname = url.hostname.replace(/\.$/, "");
  const sameHost = wildcard ? hostname.endsWith(`.${granted.hostname}`) : hostname === granted.hostname;
  return sameHost && url.protocol === granted.protocol && url.port === granted.port;
}

function denied(permission: string): Error {
  const message = `The widget was not granted ${permission}; add it to the permissions in widget.json.`;
  return failure("permission_denied", message, { permission });
}
