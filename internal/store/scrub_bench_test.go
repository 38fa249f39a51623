package store_test

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"github.com/caddywidgets/caddy-widgets/internal/store"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

// BenchmarkScrub compares it with VACUUM, on 200,000 values of 300 bytes. Run it with -benchtime 1x.
func BenchmarkScrub(b *testing.B) {
	database := storetest.SQLite(b)
	s := storetest.Connect(b, database, "default")
	values := map[string][]byte{}
	for key := range 50 {
		values[fmt.Sprint("key ", key)] = bytes.Repeat([]byte("1"), 300)
	}
	must(b, s.Create(ctx, make([]byte, store.SecretSize), func(f store.Filler) error {
		for user := range 4000 {
			must(b, f.AddSpace(store.Space{Widget: notes, Owner: store.OwnerOf(fmt.Sprint(user))}, values, nil))
		}
		return nil
	}))
	storetest.Exec(b, database, `PRAGMA wal_checkpoint(TRUNCATE)`)
	file, err := os.Stat(database)
	must(b, err)
	run := func(name string, do func()) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(file.Size())
			for b.Loop() {
				do()
			}
		})
	}
	run("first", func() { must(b, s.Scrub(ctx)) })
	run("again", func() { must(b, s.Scrub(ctx)) })
	run("VACUUM", func() { storetest.Exec(b, database, `VACUUM; PRAGMA wal_checkpoint(TRUNCATE)`) })
}
