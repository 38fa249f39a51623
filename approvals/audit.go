package approvals

import "time"

// Action is what was done. The set is fixed, so it can label a metric.
type Action string

// The actions in the audit trail.
const (
	ActionInstall    Action = "install"
	ActionApprove    Action = "approve"
	ActionRollback   Action = "rollback"
	ActionDecline    Action = "decline"
	ActionRevoke     Action = "revoke"
	ActionDisable    Action = "disable"
	ActionEnable     Action = "enable"
	ActionRemove     Action = "remove"
	ActionForgetKey  Action = "forget_key"
	ActionSeeCatalog Action = "see_catalog"
	ActionSignOut    Action = "sign_out"

	// These name no user, since the trail is never pruned.
	ActionExportUserData Action = "export_user_data"
	ActionEraseUserData  Action = "erase_user_data"

	// ActionWithdraw notes that a new configuration no longer approves a version.
	ActionWithdraw Action = "withdraw"
)

// Actions returns every action.
func Actions() []Action {
	return []Action{
		ActionInstall, ActionApprove, ActionRollback, ActionDecline, ActionRevoke, ActionDisable, ActionEnable, ActionRemove,
		ActionForgetKey, ActionSeeCatalog, ActionSignOut, ActionWithdraw, ActionExportUserData, ActionEraseUserData,
	}
}

// Event is one line of the audit trail.
type Event struct {
	Seq    uint64    `json:"seq"` // from 1, with no gaps
	Time   time.Time `json:"time"`
	Who    string    `json:"who"`
	Action Action    `json:"action"`

	ID          ID          `json:"id,omitempty"`
	Version     string      `json:"version,omitempty"`
	Hash        Hash        `json:"hash,omitempty"`
	Fingerprint Fingerprint `json:"fingerprint,omitempty"`
	Publisher   string      `json:"publisher,omitempty"` // whose key was remembered or forgotten
	Catalog     string      `json:"catalog,omitempty"`

	// Reason is the decider's own words.
	Reason string `json:"reason,omitempty"`

	// An upload may replace a version that waited, and a rollback one that ran.
	ReplacedVersion string `json:"replaced_version,omitempty"`
	ReplacedHash    Hash   `json:"replaced_hash,omitempty"`

	// ReplacedKey was remembered for the publisher until this approval.
	ReplacedKey Fingerprint `json:"replaced_key,omitempty"`
}

// AuditQuery selects events. A field that is zero selects all.
type AuditQuery struct {
	ID        ID
	Hash      Hash
	Publisher string
	Action    Action

	// Who is a name in any letter case. It also finds that name with more after it in parentheses.
	Who string

	// Since and Until are both included.
	Since, Until time.Time

	// After and Before are numbers of events, and neither is included.
	After, Before uint64
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
