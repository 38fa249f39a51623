package integration_test

import (
	"math/rand/v2"
	"net/http"
	"os"
	"testing"
	"time"
)

func TestAnImportIsSafeToKill(t *testing.T) {
	t.Parallel()
	onEachEngine(t, func(t *testing.T, database string) {
		s, root := copyOfTree(t, formatOne, database)
		config := s.configFile(s.storedConfig(root, storedLine, agentsLine(t)))

		// The import begins a second after this line, and takes a few hundredths.
		const begun = "importing the records of format 1"
		s.launch(config)
		s.awaitLog(begun)
		time.Sleep(time.Second + rand.N(60*time.Millisecond))
		s.kill()

		var note struct{ Format int }
		if s.readNote(&note); note.Format != 2 {
			t.Errorf("the secret's record has format %d, which a node of format 1 would go on with", note.Format)
		}
		s.startWith(config)
		s.awaitApprovals()
		s.checkAuditTrail()
		s.checkWidgets()
		s.checkData()
	})
}

func TestAnImportRefusesASourceThatHasLostItsLastRevocation(t *testing.T) {
	t.Parallel()
	s, _ := copyOfTree(t, formatOne, "")
	last := s.recordFile("log/000000000129.json")
	must(t, os.Rename(last, last+".away"))
	s.start(s.site("widget_approval"))
	s.wantClosed("log/000000000129.json is missing")
	var note struct{ Format int }
	if s.readNote(&note); note.Format != 1 {
		t.Errorf("the secret's record has format %d, so the earlier release cannot come back", note.Format)
	}

	must(t, os.Rename(last+".away", last))
	s.awaitApprovals()
	late := s.widgetsOf("default")["example.late"]
	s.get(s.address(late.ID, late.Waiting.Hash)).wantStatus(http.StatusForbidden)
}
