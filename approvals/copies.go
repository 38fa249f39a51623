package approvals

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A copy is written before the entry that names it, so no entry names half of
// one. Its name is when it was written and a random part: no two entries share
// one by chance, so one node never deletes what another is about to use.
var copyName = regexp.MustCompile(`^([0-9]{1,18})-[a-z2-7]{1,64}\.zip$`)

// partialName is what Caddy's file storage calls a value until it is written whole.
var partialName = regexp.MustCompile(`^[0-9]+$`)

// orphanAge is far longer than any decision takes.
const orphanAge = time.Hour

func (l *Ledger) copyKey(name string) string { return l.key("packages/" + name) }

// Copy returns the zip that is kept of a package. Check its hash before use.
func (l *Ledger) Copy(ctx context.Context, p *Package) ([]byte, error) {
	return get(ctx, l.storage, copyTimeout, l.copyKey(p.Copy))
}

// decideWithCopy is decide for an entry that may name p, whose zip it keeps.
func (l *Ledger) decideWithCopy(ctx context.Context, who string, p *Package, zip []byte, decision rule) error {
	p.Copy, p.CopySize = fmt.Sprintf("%d-%s.zip", time.Now().Unix(), strings.ToLower(rand.Text())), int64(len(zip))
	// Most refusals are known without writing anything.
	s, err := l.sync(ctx)
	if err != nil {
		return err
	}
	if e, err := decision(s); err != nil {
		return err
	} else if e == nil {
		l.tellSiblings(s)
		return nil
	}
	if err := put(ctx, l.storage, copyTimeout, l.copyKey(p.Copy), zip); err != nil {
		return err
	}

	// After a failed write the entry may be there all the same, and need the copy.
	mayBeNamed := false
	err = l.decide(ctx, who, func(s *Snapshot) (*entry, error) {
		e, err := decision(s)
		mayBeNamed = e != nil && err == nil && slices.Contains(e.Record.copies(), p.Copy)
		return e, err
	})
	if !mayBeNamed {
		l.deleteCopies(context.WithoutCancel(ctx), p.Copy)
	}
	return err
}

// deleteCopies leaves those that it cannot delete to [Ledger.Sweep].
func (l *Ledger) deleteCopies(ctx context.Context, names ...string) {
	for _, name := range names {
		_ = remove(ctx, l.storage, l.copyKey(name))
	}
}

// Sweep deletes the copies that a node stored, or began to, and then never recorded.
func (l *Ledger) Sweep(ctx context.Context) error {
	names, err := ListRecords(ctx, l.storage, l.key("packages"))
	if len(names) == 0 {
		return err
	}
	s, err := l.sync(ctx)
	if err != nil {
		return err
	}
	needed := map[string]bool{}
	for _, record := range s.state.Records {
		for _, name := range record.copies() {
			needed[name] = true
		}
	}
	for _, name := range names {
		if !needed[name] && l.age(name) > orphanAge {
			l.deleteCopies(ctx, name)
			l.firstSeen.Delete(name)
		}
	}
	return nil
}

// age is zero for a name that is none of ours.
func (l *Ledger) age(name string) time.Duration {
	if match := copyName.FindStringSubmatch(name); match != nil {
		written, _ := strconv.ParseInt(match[1], 10, 64) // it has at most 18 digits
		return time.Since(time.Unix(written, 0))
	}
	if partialName.MatchString(name) {
		seen, _ := l.firstSeen.LoadOrStore(name, time.Now())
		return time.Since(seen.(time.Time))
	}
	return 0
}
