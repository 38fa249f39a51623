package store_test

import (
	"context"
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/caddywidgets/caddy-widgets/approvals"
	"github.com/caddywidgets/caddy-widgets/internal/storetest"
)

// A request's context leads to its config, which a reload must be able to free.
func TestAnIdleConnectionKeepsNoCallersContext(t *testing.T) {
	type key struct{}
	storetest.OnEachEngine(t, func(t *testing.T, engine storetest.Engine) {
		replica := approvals.NewReplica(storetest.Open(t, engine(t)))
		config := new([1 << 10]byte)
		kept := weak.Make(config)
		must(t, replica.Sync(context.WithValue(context.Background(), key{}, config)))
		// A transaction's goroutine has it for a moment longer.
		for deadline := time.Now().Add(10 * time.Second); kept.Value() != nil; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the context is still in memory")
			}
			runtime.GC()
		}
	})
}
