package approvals_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/storagetest"
)

// An upload waits until it is approved, and a decision on one node reaches another.
func Example() {
	ctx, storage := context.Background(), storagetest.NewMemory() // or any certmagic.Storage
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	options := approvals.Options{Name: "default", MaxStaleness: time.Minute}
	console, err := approvals.NewLedger(storage, options)
	check(err)
	gate, err := approvals.NewLedger(storage, options)
	check(err)

	notes, err := approvals.ParseVersion("acme.notes", "84a88724bdbd81ca462a5b6d19b1a053c9e87f1c79b4e1d7f761cf9fb01e7af7", "")
	check(err)
	show := func() {
		check(gate.Sync(ctx))
		snapshot, err := gate.Snapshot()
		check(err)
		fmt.Println(snapshot.Judge(notes))
	}

	check(console.Install(ctx, "ci", approvals.Package{Version: notes}, []byte("a checked zip")))
	show()
	check(console.ApproveUpload(ctx, "reviewer", notes, approvals.Unsigned))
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
