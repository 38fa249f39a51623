package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/store"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

func TestEraseFreesWhatTheUsersDataCostAndNothingElse(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		database := engine(t)
		n := startNode(t, database)
		n.run(clock, 1)
		must(t, n.set(spaceOf(clock, 0), "of a removed widget", "1"))
		must(t, n.Remove(ctx, "reviewer", clock))
		other := store.Space{Widget: notes, Owner: store.OwnerOf("another")}
		must(t, n.set(other, "a", "1"))
		const totals = `SELECT CAST(sum(cost) AS BIGINT) FROM widget_usage`
		before := storetest.Number(t, database, totals)

		own := spaceOf(notes, 0)
		must(t, errors.Join(n.set(own, "a", "2"), n.set(own, "Käse", `"long"`), n.UpdateMessages(ctx, own, approvals.Session{}, func([]time.Time) ([]time.Time, error) {
			return []time.Time{time.Now()}, nil
		})))
		if held, err := n.Holdings(ctx, own.Owner); err != nil || len(held) != 1 || held[0].Space != own || len(held[0].Sent) != 1 {
			t.Errorf("the user has %+v, %v", held, err)
		}
		if keys, err := n.EraseUserData(ctx, "app", "user", nil); keys != 2 || err != nil {
			t.Errorf("erased %d keys, %v", keys, err)
		}
		must(t, n.Scrub(ctx))
		n.wantValue(other, "a", "1")
		if cost, rows := storetest.Number(t, database, totals), storetest.Number(t, database, `SELECT (SELECT count(*) FROM items) + (SELECT count(*) FROM spaces)`); cost != before || rows != 2 {
			t.Errorf("%d rows are left, at a cost of %d; want 2 and %d", rows, cost, before)
		}
	})
}

func sessionIn(snapshot *approvals.Snapshot, id approvals.ID, user string) approvals.Session {
	session, _ := snapshot.CheckSession(id, "", user, snapshot.Seq(), time.Now())
	return session
}

func TestANodeThatHasNotHeardOfAnEraseCannotWriteTheDataBack(t *testing.T) {
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		database := engine(t)
		eraser, behind := startNode(t, database), startNode(t, database)
		const ofGlobex approvals.ID = "globex.chat"
		old, space := behind.now(), spaceOf(notes, 0)
		must(t, behind.setFor(sessionIn(old, notes, "user"), space, "a", "1"))

		// The writes go on until one is refused, so one of them is under way during the erase.
		refusal := make(chan error)
		go func() {
			var err error
			for err == nil {
				err = behind.setFor(sessionIn(old, clock, "user"), spaceOf(clock, 0), "a", "1")
			}
			refusal <- err
		}()
		_, err := eraser.EraseUserData(ctx, "app", "user", approvals.Publishers{"acme"})
		must(t, err)
		wantError(t, behind.setFor(sessionIn(old, notes, "user"), space, "a", "1"), store.ErrSessionEnded)
		wantError(t, <-refusal, store.ErrSessionEnded)
		behind.wantValue(space, "a", "")
		behind.wantValue(spaceOf(clock, 0), "a", "")

		must(t, behind.setFor(sessionIn(old, ofGlobex, "user"), spaceOf(ofGlobex, 0), "a", "1"))
		must(t, behind.setFor(sessionIn(old, notes, "another"), store.Space{Widget: notes, Owner: store.OwnerOf("another")}, "a", "1"))
		must(t, behind.setFor(sessionIn(behind.now(), notes, "user"), space, "a", "2"))

		for i, age := range []time.Duration{approvals.MaxSession, approvals.EndingRetention + time.Second} {
			must(t, eraser.ForgetErasures(ctx, time.Now().Add(age)))
			if rows := storetest.Number(t, database, `SELECT count(*) FROM endings`); rows != int64(1-i) {
				t.Errorf("after %s, %d hashes of the user are kept", age, rows)
			}
		}
	})
}

// Many users write and overwrite, so that SQLite moves their rows from page to page.
func TestErasedDataIsInNoByteOfSQLitesFiles(t *testing.T) {
	t.Parallel()
	const users = 24
	database, random := storetest.SQLite(t), rand.New(rand.NewPCG(1, 2))
	n := nodeOn(t, storetest.Connect(t, database, "default"))
	mark := func(user int) string { return fmt.Sprintf("<user %d>", user) }
	space := func(user int) store.Space { return store.Space{Widget: notes, Owner: store.OwnerOf(mark(user))} }
	var latest [users]struct{ key, value string }
	must(t, n.Create(ctx, make([]byte, store.SecretSize), func(f store.Filler) error { // one transaction, for speed
		for i := range 3000 {
			user, repeats := random.IntN(users), 1+random.IntN(50)
			if i%100 == 0 {
				repeats = 1000 // more than a page holds
			}
			key, value := fmt.Sprint(mark(user), random.IntN(40)), strings.Repeat(mark(user), repeats)
			must(t, f.AddSpace(space(user), map[string][]byte{key: []byte(value)}, nil))
			latest[user].key, latest[user].value = key, value
		}
		return nil
	}))
	inFiles := func(user int) bool {
		owner := space(user).Owner
		for _, file := range []string{database, database + "-wal"} {
			content, err := os.ReadFile(file)
			if must(t, err); bytes.Contains(content, []byte(mark(user))) || bytes.Contains(content, owner[:]) {
				return true
			}
		}
		return false
	}

	var erased []int
	for user := range users / 2 {
		_, err := n.EraseUserData(ctx, "app", mark(user), nil)
		must(t, err)
		erased = append(erased, user)
	}
	storetest.Exec(t, database, `PRAGMA wal_checkpoint(TRUNCATE)`)
	if !slices.ContainsFunc(erased, inFiles) {
		t.Error("secure_delete and a checkpoint left nothing, so this shows nothing of Scrub")
	}
	must(t, n.Scrub(ctx))
	if i := slices.IndexFunc(erased, inFiles); i >= 0 {
		t.Errorf("the files still hold something of user %d", i)
	}
	for user := users / 2; user < users; user++ {
		n.wantValue(space(user), latest[user].key, latest[user].value)
	}
	if storetest.Number(t, database, `SELECT count(*) FROM pragma_integrity_check WHERE integrity_check != 'ok'`) > 0 {
		t.Error("the database is damaged")
	}
}
