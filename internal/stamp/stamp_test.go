package stamp

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestSettledStampChangesWithAnEditThatRestoresSizeAndTime(t *testing.T) {
	path, modified := filepath.Join(t.TempDir(), "a"), time.Unix(1e9, 0)
	if _, err := OfPath(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
	write := func(content string) Stamp {
		err := errors.Join(os.WriteFile(path, []byte(content), 0o600), os.Chtimes(path, modified, modified))
		s, statErr := OfPath(path)
		if err := errors.Join(err, statErr); err != nil {
			t.Fatal(err)
		}
		return s
	}
	before := write("old")
	for !before.Settled() {
		time.Sleep(10 * time.Millisecond)
	}
	if again, _ := OfPath(path); again != before {
		t.Errorf("the stamp went from %+v to %+v with no edit", before, again)
	}
	if after := write("new"); after == before || after.Size != before.Size || after.modified != before.modified {
		t.Errorf("%+v, then %+v; want another stamp with the same size and time", before, after)
	}
}

func TestStampIsDistrustedForATickOfItsFileSystem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // the clock stands on a whole second
		for age, want := range map[time.Duration]bool{
			time.Millisecond: false, -time.Millisecond: false, 100 * time.Millisecond: true,
			0: false, 2 * time.Second: false, 3 * time.Second: true,
		} {
			if got := (Stamp{changed: time.Now().Add(-age).UnixNano()}).Settled(); got != want {
				t.Errorf("changed %s ago: settled is %t", age, got)
			}
		}
	})
}
