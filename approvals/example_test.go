package approvals_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

// memoryStore is the least that a store can be: for one goroutine, with no files and no audit trail.
type memoryStore struct {
	decided approvals.Decided
}

func (m *memoryStore) Read(context.Context, approvals.Position) (approvals.Changes, error) {
	return approvals.Changes{Decided: m.decided, Whole: true}, nil
}

func (m *memoryStore) Append(_ context.Context, _ approvals.Position, decide func(approvals.Changes) (*approvals.Decision, error)) error {
	decision, err := decide(approvals.Changes{Decided: m.decided, Whole: true})
	if decision != nil && err == nil {
		m.decided.Merge(decision.Outcome)
	}
	return err
}

func (m *memoryStore) Audit(context.Context, approvals.AuditQuery, int) ([]approvals.Event, error) {
	return nil, errors.ErrUnsupported
}

// An upload waits until it is approved, and a decision on one node reaches another.
func Example() {
	ctx, store := context.Background(), new(memoryStore)
	store.decided.Secret = []byte("32 bytes from crypto/rand")
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	options := approvals.Options{MaxStaleness: time.Minute}
	console := approvals.NewLedger(approvals.NewReplica(store), options)
	gate := approvals.NewLedger(approvals.NewReplica(store), options)

	notes, err := approvals.ParseVersion("acme.notes", "84a88724bdbd81ca462a5b6d19b1a053c9e87f1c79b4e1d7f761cf9fb01e7af7", "")
	check(err)
	show := func() {
		check(gate.Sync(ctx))
		snapshot, err := gate.Snapshot()
		check(err)
		fmt.Println(snapshot.Judge(notes))
	}

	check(console.Install(ctx, "ci", approvals.Package{Version: notes, Copy: "where its files are"}, nil))
	show()
	check(console.ApproveUpload(ctx, "reviewer", notes, approvals.Consent{Shown: approvals.Unsigned}))
	show()
	// Output:
	// needs_approval
	// approved
}

func ExampleCheckSeen() {
	seen := approvals.Version{ID: "acme.notes", Hash: "84a88724bdbd81ca462a5b6d19b1a053c9e87f1c79b4e1d7f761cf9fb01e7af7"}
	present := seen
	present.Fingerprint = "5IOA-E6YM-TXSA-6GMQ"

	err := approvals.CheckSeen(seen, present)
	fmt.Println(errors.Is(err, approvals.ErrConflict))
	fmt.Println(err)
	// Output:
	// true
	// the signer of acme.notes is not the one that you saw; look at it again
}
