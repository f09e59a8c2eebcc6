package supervision

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// maxWarnings keeps a function that warns of every row from taking memory without end.
const maxWarnings = 100

// outlook implements activity.Connection for one statement.
type outlook struct {
	session *Session
	changes settings.Changes
	query   query
	// hasSentCommit is final once the planner has stopped.
	hasSentCommit atomic.Bool

	mu       sync.Mutex
	warnings []sqlerr.Notice
}

func (o *outlook) Changes() *settings.Changes { return &o.changes }

func (o *outlook) Warn(message string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.warnings) < maxWarnings {
		o.warnings = append(o.warnings, sqlerr.Notice{State: sqlerr.Warning, Message: message, Warning: true})
	}
}

func (o *outlook) takeWarnings() (taken []sqlerr.Notice) {
	o.mu.Lock()
	defer o.mu.Unlock()
	taken, o.warnings = o.warnings, nil
	return taken
}

func (o *outlook) PID() int32 { return o.session.pid }

func (o *outlook) Backends() (backends []activity.Backend) {
	for _, s := range o.session.node.connections.all() {
		row := s.backend.row()
		row.PID = s.pid
		backends = append(backends, row)
	}
	return backends
}

func (o *outlook) Failure(view *catalog.Table) string {
	return o.session.node.envs.failures.Failure(view)
}

func (o *outlook) ShowWait(waits bool) {
	b := &o.session.backend
	b.mu.Lock()
	defer b.mu.Unlock()
	b.shown.Waits = waits
}

func (o *outlook) ShowCommit() { o.hasSentCommit.Store(true) }

func (o *outlook) Cancel(pid int32) {
	if s := o.session.node.connections.find(pid); s != nil {
		s.Cancel()
	}
}

func (o *outlook) Terminate(pid int32) {
	if s := o.session.node.connections.find(pid); s != nil {
		s.Terminate(ErrShutdown)
	}
}

func (o *outlook) Statement(name string) (*activity.Prepared, error) {
	p, err := o.session.held.statement(name)
	if err != nil {
		return nil, err
	}
	return &p.Prepared, nil
}

func (o *outlook) Statements() (statements []*activity.Prepared) {
	h := &o.session.held
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(h.statements)) {
		if name != "" {
			statements = append(statements, &h.statements[name].Prepared)
		}
	}
	return statements
}

func (o *outlook) Cursors() (cursors []activity.Cursor) {
	h := &o.session.held
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(h.portals)) {
		if name != "" {
			cursors = append(cursors, h.portals[name].Cursor)
		}
	}
	return cursors
}
