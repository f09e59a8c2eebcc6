package web_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func (s *server) taken(a answer, by answer, status string) {
	s.t.Helper()
	message := fmt.Sprintf("Label [%s] has already been used, relate to txn [%d]", by.Label, by.TxnID)
	if a.code != 200 || a.Status != "Label Already Exists" || a.ExistingJobStatus != status || !strings.Contains(a.Message, message) || a.NumberLoadedRows != 0 {
		s.t.Errorf("want %s, %s; got %s", message, status, a.text)
	}
}

func TestOneTryOfALabelWins(t *testing.T) {
	s := serve(t, plainTable)
	for _, rows := range []int{3, 10000} {
		label := fmt.Sprint("race", rows)
		s.expectState(label, "UNKNOWN")
		// The first to start fails, and has kept nobody out.
		failing, uploads := s.start("label: "+label), make([]upload, 6)
		for i := range uploads {
			uploads[i] = s.start("label: " + label)
			uploads[i].chunk(lines(rows))
		}
		failing.chunk("bad\n")
		s.fails(failing.finish(), "filtered")
		s.expectState(label, "PREPARE")

		answers := make([]answer, len(uploads))
		var tries sync.WaitGroup
		for i, u := range uploads {
			tries.Go(func() { answers[i] = u.finish() })
		}
		tries.Wait()
		winner := max(slices.IndexFunc(answers, func(a answer) bool { return a.Status == "Success" }), 0)
		for i, a := range answers {
			if i != winner {
				s.taken(a, s.succeeds(answers[winner]), "FINISHED")
			}
		}
		s.expectState(label, "VISIBLE")
	}
	s.expect("SELECT count(*) FROM t", "10003")
}

func TestLabelsAndPrecommitsOutliveARestart(t *testing.T) {
	s := serve(t, plainTable)
	const twoPhase = "two_phase_commit:true"
	done, generated := s.succeeds(s.load("1\ta", "label:done")), s.succeeds(s.load("2\ta"))
	byID, byLabel := s.succeeds(s.load("3\ta", twoPhase)), s.succeeds(s.load(lines(10000), twoPhase, "label:large"))
	dropped := s.succeeds(s.load("4\ta", twoPhase, "label:dropped"))
	s.expectState(generated.Label, "VISIBLE")

	s = s.restart()
	s.expectState("done", "VISIBLE")
	s.expectState(generated.Label, "UNKNOWN")
	s.expectState(byID.Label, "PRECOMMITTED")
	s.taken(s.load("1\ta", "label:done"), done, "FINISHED")
	s.taken(s.load("1\ta", "label:large"), byLabel, "PRECOMMITTED")
	s.expect("SELECT count(*) FROM t", "2")
	s.says(s.succeeds(s.settle(txn(byID), commit)), 200, fmt.Sprintf("transaction [%d] commit successfully.", byID.TxnID))
	s.says(s.succeeds(s.call("PUT", loadPath+"_2pc", nil, "label:large", commit)), 200, "label [large] commit successfully.")
	s.succeeds(s.settle(txn(dropped), abort))

	s = s.restart()
	s.fails(s.settle(txn(byID), commit), fmt.Sprintf("transaction [%d] is already visible, not pre-committed.", byID.TxnID))
	s.expect("SELECT count(*) FROM t", "10003")
	// The label is free, and its old transaction cannot commit the new one's rows.
	s.succeeds(s.load("5\ta", twoPhase, "label:dropped"))
	s.fails(s.settle(txn(dropped), commit), fmt.Sprintf("transaction [%d] not found", dropped.TxnID))
	s.succeeds(s.settle("label:dropped", abort))
	s.expectState("dropped", "ABORTED")
	s.expect("SELECT count(*), (SELECT state FROM sys.loads) FROM t", "10003 failed")
}

func TestUnknownOutcomeIsToldAsSuch(t *testing.T) {
	s := serve(t, plainTable)
	s.log.fails.Store(true)
	a := s.fails(s.load("1\ta", "label:doubt"), "outcome unknown")
	s.expectState("doubt", "UNKNOWN")
	s.expect("SELECT state FROM sys.loads", "unknown")

	s = s.restart()
	s.taken(s.load("1\ta", "label:doubt"), a, "FINISHED")
	s.expect("SELECT * FROM t", "1 a")
}

const commit, abort = "txn_operation:commit", "txn_operation:abort"

func txn(a answer) string { return fmt.Sprint("txn_id:", a.TxnID) }

func TestSecondPhaseFindsOnlyItsOwnLoad(t *testing.T) {
	s := serve(t, "CREATE DATABASE other")
	s.query(plainTable + "; CREATE TABLE u (k INT); CREATE USER stranger")
	a := s.succeeds(s.load("1\ta", "two_phase_commit:true", "label:mine"))
	s.fails(s.settle(txn(a)), "txn_operation")
	s.fails(s.settle(commit), "txn_id or label")
	s.fails(s.settle("txn_id:-1", abort), "not found")
	s.fails(s.settle("label:nobody", commit), "[nobody] not found")
	s.fails(s.settle(txn(a), "label:another", commit), "not found")
	s.fails(s.call("PUT", "/api/other/_stream_load_2pc", nil, txn(a), commit), "not found")
	s.fails(s.call("PUT", "/api/troupe/u/_stream_load_2pc", nil, txn(a), commit), "not found")
	s.fails(s.settle(txn(a), abort, "as:stranger:"), "permission denied")
	s.says(s.call("GET", "/api/troupe/get_load_state?label=mine", nil, "as:stranger:"), 200, "permission denied")
	s.says(s.call("GET", "/api/other/get_load_state?label=mine", nil), 200, "UNKNOWN")
	s.expect("SELECT count(*), (SELECT state FROM sys.loads) FROM t", "0 precommitted")
	s.query("COMMIT PREPARED 'mine'")
	s.expect("SELECT count(*), (SELECT state FROM sys.loads) FROM t", "1 finished")
}

func TestTimeoutEndsAPrecommit(t *testing.T) {
	s := serve(t, plainTable+"; CREATE TABLE u (k INT)")
	s.succeeds(s.load("1\ta", "two_phase_commit:true", "label:lasting"))
	a := s.succeeds(s.load("2\ta", "two_phase_commit:true", "label:brief", "timeout:1"))
	// Whichever commit comes next removes it.
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if s.query("INSERT INTO u VALUES (1)"); s.query("SELECT state FROM sys.loads WHERE label = 'brief'") != "precommitted" {
			break
		}
	}
	s.expectState("brief", "ABORTED")
	s.expectState("lasting", "PRECOMMITTED")
	s.fails(s.settle(txn(a), commit), "not found")
}
