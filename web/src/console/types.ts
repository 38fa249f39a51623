// The API's JSON, as internal/gate and approvals write it.

export interface Session {
  who: string;
  installation: string;
  catalog: boolean;
}

export type State = "needs_approval" | "approved" | "changed" | "disabled" | "invalid";

export interface Widget {
  id: string;
  state: State;
  seq: number;
  error?: string;
  running: Version | null;
  waiting: Version | null;
  stopped?: Version;
  declined?: Version;
  revoked?: Version;
  source?: "root" | "upload";
  configured?: boolean;
}

export interface Version {
  name: string;
  version: string;
  kind: "sandboxed" | "trusted";
  hash: string;
  permissions: Permission[];
  signature: Signature;
  description?: string;
  author?: string;
  homepage?: string;
  commands?: string[];
  status_items?: string[];
  files: number;
  bytes: number;
  in_place_of?: string;
  lower_than?: string;
  warnings?: string[];
  problems?: string[];
  url?: string;
}

export interface Permission {
  name: string;
  text: string;
}

export interface Signature {
  state: "signed" | "signed_new" | "unsigned" | "key_changed";
  fingerprint: string;
  remembered?: string[];
  replaceable?: boolean;
}

export interface History {
  seq: number;
  versions: KeptVersion[];
  has_line: boolean;
  no_rollback?: string;
  declined?: AuditEvent;
}

export interface KeptVersion {
  version: Version;
  state: "running" | "stopped" | "waiting" | "declined" | "revoked" | "earlier";
  configured?: boolean;
  can_roll_back: boolean;
  uploaded?: AuditEvent;
  approved?: AuditEvent;
  declined?: AuditEvent;
  revoked?: AuditEvent;
}

export interface Replacement {
  id: string;
  waiting: Version;
  uploader?: string;
  uploaded: Version;
}

export interface Diff {
  new_addresses: { address: string; path: string; new_host: boolean }[];
  unlisted_addresses?: number;
  id: string;
  from: Version | null;
  to: Version;
  permissions: { added: Permission[]; removed: Permission[] };
  files: FileChange[];
}

export interface FileChange {
  path: string;
  status: "added" | "removed" | "edited";
  old_size: number;
  new_size: number;
  diff?: string;
  omitted?: "binary" | "large" | "secret" | "unknown";
  renamed_from?: string;
  renamed_to?: string;
  pieces?: { variables?: Record<string, string>; edits: Edit[] };
}

export interface Edit {
  old_line: number;
  new_line: number;
  before: string;
  removed: string;
  added: string;
  after: string;
  only_variables?: boolean;
}

export interface Pin {
  name: string;
  fingerprint: string;
  /** Absent for a key from the Caddyfile. */
  since?: string;
}

export interface Catalog {
  url: string;
  generated: string;
  widgets: Offer[];
}

export interface Offer {
  id: string;
  name: string;
  version: string;
  description?: string;
  author?: string;
  permissions: Permission[];
  hash: string;
  fingerprint: string;
}

export interface AuditPage {
  entries: AuditEvent[];
  next: number | null;
}

export interface AuditEvent {
  seq: number;
  time: string;
  who: string;
  action: string;
  id?: string;
  version?: string;
  hash?: string;
  fingerprint?: string;
  publisher?: string;
  catalog?: string;
  reason?: string;
  replaced_version?: string;
  replaced_key?: string;
}
