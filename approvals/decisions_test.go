package approvals_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/caddywidgets/caddy-widgets/approvals"
)

func TestAnApprovalHoldsForExactlyItsFilesAndSigner(t *testing.T) {
	n, v := startNode(t, newStore(t)), signed(v1, firstKey)
	n.wantState(v, approvals.NeedsApproval)
	must(t, n.approveFolder(v))
	n.wantState(v, approvals.Approved)
	for _, other := range []approvals.Version{v1, signed(v1, otherKey), signed(v2, firstKey)} {
		n.wantState(other, approvals.Changed)
	}
	n.wantState(approvals.Version{ID: clock, Hash: v.Hash, Fingerprint: firstKey}, approvals.NeedsApproval)

	must(t, n.setDisabled(notes, true))
	n.wantState(v, approvals.Disabled)
	must(t, n.setDisabled(notes, false))
	n.wantState(v, approvals.Approved)

	must(t, n.Revoke(ctx, "reviewer", notes))
	n.wantState(v, approvals.NeedsApproval)
	if n.now().Covers(notes, v.Hash) || n.wantCopiesWhole() != 1 {
		t.Error("a revocation should end the approval, and keep its copy for the next diff")
	}
}

func TestAConfiguredApprovalIsTheOperators(t *testing.T) {
	pinned := signed(version(clock, 1), firstKey)
	n := startNode(t, newStore(t), v1, pinned)
	n.wantState(signed(v1, otherKey), approvals.Approved)
	n.wantState(pinned, approvals.Approved)
	n.wantState(signed(pinned, otherKey), approvals.Changed)
	wantError(t, n.Revoke(ctx, "reviewer", notes), approvals.ErrConflict)
	wantError(t, n.Remove(ctx, "reviewer", notes), approvals.ErrConflict)
	wantError(t, n.ForgetKey(ctx, "reviewer", "acme"), approvals.ErrConflict)

	must(t, n.setDisabled(notes, true))
	must(t, n.Remove(ctx, "reviewer", notes))
	must(t, n.upload(v1))
	n.wantState(v1, approvals.Disabled)
}

func TestAKeyBelongsToOneVersionOfOneInstallation(t *testing.T) {
	storage := newStore(t)
	n, other := startNode(t, storage), startNode(t, newStore(t))
	key := n.now().Key(notes, v1.Hash)
	n.run(v1)
	must(t, other.Sync(ctx))
	other.wantState(v1, approvals.NeedsApproval)

	if s := n.now(); len(key) != 32 || !s.IsKey(notes, v1.Hash, key) || !startNode(t, storage).now().IsKey(notes, v1.Hash, key) {
		t.Errorf("the key %q does not survive an approval and a restart", key)
	}
	for what, accepted := range map[string]bool{
		"another hash":    n.now().IsKey(notes, v2.Hash, key),
		"another id":      n.now().IsKey(clock, v1.Hash, key),
		"no key":          n.now().IsKey(notes, v2.Hash, ""),
		"another storage": other.now().IsKey(notes, v1.Hash, key),
		"another purpose": n.now().Sign("session", string(notes), string(v1.Hash)) == key,
	} {
		if accepted {
			t.Errorf("%s is accepted", what)
		}
	}
}

func TestOnlyTheFirstSignedApprovalPins(t *testing.T) {
	n := startNode(t, newStore(t))
	want := func(unsigned, first, other approvals.SignatureState) {
		t.Helper()
		s := n.now()
		got := []approvals.SignatureState{s.Signature(v3), s.Signature(signed(v3, firstKey)), s.Signature(signed(v3, otherKey))}
		if want := []approvals.SignatureState{unsigned, first, other}; !slices.Equal(got, want) {
			t.Fatalf("the signatures are %v, want %v", got, want)
		}
	}
	n.run(v1)
	must(t, n.upload(signed(v2, otherKey)))
	want(approvals.Unsigned, approvals.SignedNew, approvals.SignedNew)

	n.run(signed(version(clock, 1), firstKey))
	n.run(signed(v2, otherKey))
	must(t, n.Remove(ctx, "reviewer", clock))
	want(approvals.KeyChanged, approvals.Signed, approvals.KeyChanged)

	must(t, n.ForgetKey(ctx, "reviewer", "acme"))
	wantError(t, n.ForgetKey(ctx, "reviewer", "acme"), approvals.ErrUnknown)
	n.run(signed(v1, otherKey))
	want(approvals.KeyChanged, approvals.KeyChanged, approvals.Signed)
}

func TestAnApprovalIsRefusedIfItsPromptIsOutOfDate(t *testing.T) {
	for name, approve := range map[string]func(node, approvals.Version, approvals.SignatureState) error{
		"upload": func(n node, v approvals.Version, shown approvals.SignatureState) error {
			must(t, n.upload(v))
			return n.ApproveUpload(ctx, "reviewer", v, approvals.Consent{Shown: shown})
		},
		"folder": func(n node, v approvals.Version, shown approvals.SignatureState) error {
			p, content := packageOf(v)
			return n.Approve(ctx, "reviewer", p, content, approvals.Consent{Shown: shown})
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := startNode(t, newStore(t))
			startNode(t, n.store).run(signed(version(clock, 1), firstKey))
			wantError(t, approve(n, signed(v1, otherKey), approvals.SignedNew), approvals.ErrConflict)
			wantError(t, approve(n, v1, approvals.Unsigned), approvals.ErrConflict)
			n.wantState(v1, approvals.NeedsApproval)
			must(t, approve(n, signed(v1, firstKey), approvals.SignedNew))
			must(t, approve(n, signed(v2, otherKey), approvals.KeyChanged))

			must(t, n.ForgetKey(ctx, "reviewer", "acme"))
			wantError(t, approve(n, signed(v3, otherKey), approvals.KeyChanged), approvals.ErrConflict)
			if pins := n.now().Publishers(); len(pins) > 0 {
				t.Errorf("a prompt that promised to pin nothing pinned %v", pins)
			}
		})
	}
}

func TestAWithdrawalEndsTheSessionsOfOneVersion(t *testing.T) {
	other := version(clock, 1)
	n := startNode(t, newStore(t), v1, other)
	must(t, n.approveFolder(other))
	opened := n.now().Seq()
	must(t, n.Withdraw(ctx, "Caddyfile", v1))
	must(t, n.Withdraw(ctx, "Caddyfile", other)) // an approver has approved this one too
	s := startNode(t, n.store, v1, other).now()
	if !s.Interrupted(notes, v1.Hash, opened) || s.Interrupted(clock, other.Hash, opened) || s.Seq() != opened+1 {
		t.Errorf("%d entries did not end the sessions of just one version", s.Seq()-opened)
	}
}

func TestAConfiguredKeyIsNotDisplacedByAnApproval(t *testing.T) {
	n := startNode(t, newStore(t), signed(version(clock, 1), firstKey))
	n.run(signed(v1, otherKey))
	if diff := cmp.Diff([]approvals.Pin{{Publisher: "acme", Fingerprint: firstKey}}, n.now().Publishers()); diff != "" {
		t.Error(diff)
	}
}

func TestApprovingWhatRunsStillReplacesAKeyOrStopsOpenCopies(t *testing.T) {
	n, running := startNode(t, quickStore()), signed(v2, otherKey)
	n.run(signed(v1, firstKey))
	n.run(running)
	opened := n.now().Seq()
	for range 2 {
		must(t, n.ApproveUpload(ctx, "reviewer", running, approvals.Consent{ReplaceKey: firstKey}))
		must(t, n.ApproveUpload(ctx, "reviewer", running, approvals.Consent{StopOpenCopies: true}))
	}
	if s := n.now(); s.Pinned("acme") != otherKey || !s.Interrupted(notes, v1.Hash, opened) || s.Interrupted(notes, v2.Hash, opened) || s.Seq() != opened+2 {
		t.Errorf("after %d entries the key is %s, or the wrong sessions have ended", s.Seq()-opened, s.Pinned("acme"))
	}
}

func TestAnUploadOverARunningOneIsStaged(t *testing.T) {
	n := startNode(t, newStore(t))
	want := func(approved, waiting approvals.Version, copies int) {
		t.Helper()
		n.wantUploads(approved, waiting)
		if named := n.wantCopiesWhole(); named != copies {
			t.Fatalf("%d copies are named, want %d", named, copies)
		}
	}
	n.run(v1)
	must(t, n.upload(v2))
	must(t, n.upload(v3))
	for _, stale := range []approvals.Version{v2, signed(v3, firstKey)} {
		wantError(t, n.ApproveUpload(ctx, "reviewer", stale, approvals.Consent{}), approvals.ErrConflict)
		wantError(t, n.declineUpload(stale), approvals.ErrConflict)
	}
	wantError(t, n.declineUpload(v1), approvals.ErrConflict)
	want(v1, v3, 2)

	must(t, n.declineUpload(v3))
	want(v1, none, 1)
	must(t, n.upload(v2))
	must(t, n.upload(v1))
	want(v1, none, 1)
	n.run(v2)
	want(v2, none, 2) // the sessions of v1 still need its files
	must(t, n.Remove(ctx, "reviewer", notes))
	want(none, none, 0)
}

func TestAnUploaderCannotChooseAmongApprovedVersions(t *testing.T) {
	n := startNode(t, newStore(t), v1)
	must(t, n.upload(v1))
	must(t, n.upload(signed(v1, otherKey)))
	n.wantUploads(v1, signed(v1, otherKey))

	n.run(v2)
	must(t, n.upload(v1))
	n.wantUploads(v2, v1)
	must(t, n.declineUpload(v1))
	n.wantUploads(v2, none)

	must(t, n.upload(v1))
	must(t, n.Revoke(ctx, "reviewer", notes))
	n.wantUploads(none, v2)
}

func TestChangingTheApproveLineSwitchesToTheStagedUpload(t *testing.T) {
	n := startNode(t, newStore(t), v1)
	must(t, n.upload(v1))
	must(t, n.upload(v2))
	n = startNode(t, n.store, v2)
	n.wantUploads(v2, none)
	must(t, n.upload(v3))
	n.wantUploads(v2, v3)
}

func TestOnlySoManyUploadsOfOneUploaderWait(t *testing.T) {
	n := startNode(t, quickStore())
	n.run(v1)
	for i := range approvals.MaxWaiting {
		must(t, n.upload(version(approvals.ID(fmt.Sprint("acme.w", i)), 1)))
	}
	wantError(t, n.upload(v2), approvals.ErrFull)
	p, content := packageOf(version(clock, 1))
	must(t, n.Install(ctx, "another key", p, content))
	must(t, n.upload(version("acme.w0", 2))) // it takes another's place
	must(t, n.declineUpload(version("acme.w1", 1)))
	must(t, n.upload(v2))
}

func TestOnlySoManyBytesOfOneUploaderWait(t *testing.T) {
	n := startNode(t, quickStore())
	install := func(who string, v approvals.Version, size int64) error {
		p, content := packageOf(v)
		p.About.Bytes = size
		return n.Install(ctx, who, p, content)
	}
	must(t, install("ci", v1, approvals.MaxWaitingBytes-10))
	wantError(t, install("ci", version(clock, 1), 11), approvals.ErrFull)
	must(t, install("ci", version(clock, 1), 10))
	must(t, install("another key", version("acme.third", 1), 11))
}

func TestACatalogCannotGoBackOnAnyNode(t *testing.T) {
	storage, day := newStore(t), time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
	a, b := startNode(t, storage), startNode(t, storage)
	must(t, a.SeeCatalog(ctx, "ci", "https://a.test", day))
	must(t, b.SeeCatalog(ctx, "ci", "https://a.test", day))
	wantError(t, b.SeeCatalog(ctx, "ci", "https://a.test", day.Add(-time.Second)), approvals.ErrConflict)
	must(t, b.SeeCatalog(ctx, "ci", "https://b.test", day.Add(-time.Second)))
}

func TestTheAuditTrailHasEachChangeOnce(t *testing.T) {
	var told []approvals.Event
	n := newNode(t, newStore(t), approvals.Options{OnDecision: func(_ context.Context, e approvals.Event) { told = append(told, e) }})
	n.run(v1)
	n.run(v1)
	wantError(t, n.ApproveUpload(ctx, "reviewer", v2, approvals.Consent{}), approvals.ErrConflict)
	must(t, n.Revoke(ctx, "reviewer", notes))
	must(t, n.Revoke(ctx, "reviewer", notes))

	want := []approvals.Event{
		{Seq: 3, Who: "reviewer", Action: approvals.ActionRevoke, ID: notes, Hash: v1.Hash},
		{Seq: 2, Who: "reviewer", Action: approvals.ActionApprove, ID: notes, Hash: v1.Hash},
		{Seq: 1, Who: "ci", Action: approvals.ActionInstall, ID: notes, Hash: v1.Hash},
	}
	reader := startNode(t, n.store)
	first, err := reader.Audit(ctx, approvals.AuditQuery{}, 2)
	must(t, err)
	rest, err := reader.Audit(ctx, approvals.AuditQuery{Before: 2}, 2)
	must(t, err)
	slices.Reverse(told)
	if diff := cmp.Diff([][]approvals.Event{want[:2], want[2:], want}, [][]approvals.Event{first, rest, told},
		cmpopts.IgnoreFields(approvals.Event{}, "Time")); diff != "" {
		t.Error(diff)
	}
}

func TestAMalformedIDCannotSpoilTheStore(t *testing.T) {
	n := startNode(t, newStore(t))
	n.run(v1)
	if n.setDisabled("../Notes", true) == nil || n.upload(version("", 1)) == nil {
		t.Error("a malformed id was accepted")
	}
	startNode(t, n.store).wantState(v1, approvals.Approved)
}

func TestMalformedNamesAreRefused(t *testing.T) {
	hash := string(v1.Hash)
	if v, err := approvals.ParseVersion("acme.notes", strings.ToUpper(hash), "aaaaaaaaaaaaaaaa"); v != signed(v1, firstKey) || err != nil {
		t.Errorf("a pasted version is %v, %v", v, err)
	}
	for _, bad := range [][3]string{
		{"acme", hash}, {"a.b.c", hash}, {"Acme.notes", hash}, {"acme.notes\n", hash}, {"a." + strings.Repeat("b", 63), hash},
		{"a.b", hash[1:]}, {"a.b", hash[:30] + "g" + hash[31:]}, {"a.b", hash, "AAAA"}, {"a.b", hash, "1111-1111-1111-1111"},
	} {
		if _, err := approvals.ParseVersion(bad[0], bad[1], bad[2]); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
	for _, name := range []string{"", "a.b", "a/b", "A", strings.Repeat("a", 65)} {
		if approvals.CheckName(name) == nil {
			t.Errorf("the name %q was accepted", name)
		}
	}
}
