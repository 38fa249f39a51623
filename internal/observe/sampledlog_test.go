package observe

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func TestAFloodOfLinesIsCutAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		core, lines := observer.New(zap.WarnLevel)
		log, r := NewSampledLog(zap.New(core)), &http.Request{Host: "a.test"}
		for range sampledLines + 70 {
			log.Warn(r, "flood")
		}
		time.Sleep(samplePeriod)
		log.Warn(r, "flood")
		if all := lines.All(); len(all) != sampledLines+1 || all[sampledLines].ContextMap()["skipped"] != uint64(70) {
			t.Errorf("got %d lines, ending in %v", len(all), all[len(all)-1])
		}
	})
}
