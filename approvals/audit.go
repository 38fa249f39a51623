package approvals

import "time"

// Action is what was done. The set is fixed, so it can label a metric.
type Action string

// The actions in the audit trail.
const (
	ActionInstall    Action = "install"
	ActionApprove    Action = "approve"
	ActionDecline    Action = "decline"
	ActionRevoke     Action = "revoke"
	ActionDisable    Action = "disable"
	ActionEnable     Action = "enable"
	ActionRemove     Action = "remove"
	ActionForgetKey  Action = "forget_key"
	ActionSeeCatalog Action = "see_catalog"
	ActionSignOut    Action = "sign_out"

	// ActionWithdraw notes that a new configuration no longer approves a version.
	ActionWithdraw Action = "withdraw"
)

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
	Publisher   string      `json:"publisher,omitempty"`
	Catalog     string      `json:"catalog,omitempty"`
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
