package simtests

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/simtests/model"
	"github.com/troupe-db/troupe/simtests/world"
)

// excuses lists, for each error that the model does not foresee, the actions that may cause it.
var excuses = map[sqlerr.State][]string{
	sqlerr.IOError:              {"fail", "fail-store", "outage", "fail-resources"},
	sqlerr.ConnectionFailure:    {breaks, sourceCrash, losesTheSlot, "pause"},
	sqlerr.DiskFull:             {"fill"},
	sqlerr.OutOfMemory:          {"squeeze"},
	sqlerr.DataCorrupted:        {"flip"},
	sqlerr.InternalError:        {"panic"},
	sqlerr.SerializationFailure: {"panic", newEpoch},
	sqlerr.QueryCanceled:        {"cancel", "timeout"},
	sqlerr.AdminShutdown:        {"stop", "panic", "drain"},
	sqlerr.CompletionUnknown:    {"stop", "panic", "fail", cutOff, lifeEnded},
	sqlerr.CannotConnectNow:     silences,
	sqlerr.SnapshotTooOld:       {lifeEnded},
	sqlerr.DeadlockDetected:     {"deadlock"},
	sqlerr.InvalidCursorName:    {"panic"},
	sqlerr.InvalidSavepoint:     {"panic"},
}

// patientLeases is how many leases in a row ADMIN COMPACT may lose before it gives up.
const patientLeases = 16

// excuse fails the run unless a fault accounts for an error.
func (s *simulation) excuse(who string, err error) {
	state := sqlerr.From(err).State
	s.observe("%s fails: %s %v", who, state, err)
	s.reach(rarePath("error " + state))
	s.reachIf(timedOut, strings.Contains(err.Error(), "statement timeout"))
	switch {
	case err == errLeft || s.isDying():
	case state == sqlerr.ObjectInUse && s.lostLeases > patientLeases && s.happened["wait"]:
	case state == sqlerr.CompletionUnknown && s.happened[newEpoch] && strings.Contains(err.Error(), "no longer known"): // The leader has started, or taken an image, since.
	case s.isExcused(state) && !isNeverExcused(err.Error()):
	default:
		s.fail("error", "%s failed for no reason: %s %v", who, state, err)
	}
}

func (s *simulation) isExcused(state sqlerr.State) bool {
	return slices.ContainsFunc(excuses[state], func(action string) bool { return s.happened[action] })
}

// hasAskedFor knows the errors that a statement or its transaction brings on itself.
func (c *client) hasAskedFor(st *statement, call *model.Call, err error) bool {
	if slices.Contains(st.tolerates, sqlerr.From(err).State) || c.meetsUnseenDDL(st, call, err) || c.losesOtherNode(err) {
		return true
	}
	switch sqlerr.From(err).State {
	case sqlerr.LockNotAvailable:
		return st.lockTimeout > 0 || strings.HasSuffix(st.sql, "NOWAIT")
	case sqlerr.UniqueViolation:
		// As in PostgreSQL, a MERGE may meet another's new key. Here that takes a tablet that has lost its claims.
		return strings.HasPrefix(st.sql, "MERGE") && c.mayHaveLostClaims()
	case sqlerr.FeatureNotSupported:
		return c.txn != nil && strings.Contains(err.Error(), "large partial update") && slices.ContainsFunc(c.txn.calls, func(call *model.Call) bool {
			_, isPartial := call.Op.(model.Partial)
			return isPartial
		})
	default:
		return false
	}
}

// isNeverExcused knows the errors that share a state with those of faults. No fault removes a file, or panics in a merge.
func isNeverExcused(message string) bool {
	return strings.Contains(message, ".seg") && strings.HasSuffix(message, " is missing") || strings.HasPrefix(message, "the merge panicked")
}

// logWatcher puts the node's log in the trace, and fails the run on a panic that was not injected.
type logWatcher struct {
	*simulation
	machine *machine
}

func (logWatcher) Enabled(context.Context, slog.Level) bool { return true }
func (w logWatcher) WithAttrs([]slog.Attr) slog.Handler     { return w }
func (w logWatcher) WithGroup(string) slog.Handler          { return w }

func (w logWatcher) Handle(_ context.Context, record slog.Record) error {
	line := record.Message
	record.Attrs(func(attr slog.Attr) bool {
		switch value := attr.Value.String(); {
		case attr.Key == "error":
			if line += ": " + value; isNeverExcused(value) {
				w.fail("error", "the log says: %s", line)
			}
		case attr.Key == "reason" && record.Level > slog.LevelInfo && !strings.HasPrefix(value, world.Injected):
			w.fail("panic", "%s: %s", record.Message, afterPanicFrames(value))
		}
		return true
	})
	w.observe("%s: %s", strings.TrimSpace(w.machine.name+" log"), line)
	if strings.HasPrefix(line, "this node takes no more part") {
		w.halt(w.machine, line)
	}
	return nil
}

// afterPanicFrames keeps a panic's reason and the first few frames of the code that raised it.
func afterPanicFrames(report string) string {
	const mostLines = 12
	reason, stack, _ := strings.Cut(report, "\n")
	lines := strings.Split(stack[max(strings.LastIndex(stack, "\npanic("), 0):], "\n")
	return reason + strings.Join(lines[:min(len(lines), mostLines)], "\n")
}
