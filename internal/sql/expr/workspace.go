package expr

import (
	"errors"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	// maxTextBytes bounds the text of one vector, far below where its offsets
	// would wrap, and also that of all the results that a machine holds at once.
	maxTextBytes = 256 << 20
	// WideBytes is the most text that a Workspace lets a program read or hold for several rows at once.
	WideBytes = 4 << 20
	// freeBytes is the text that a program may hold without paying, so that ordinary ones never ask the account.
	freeBytes = 1 << 20
	// slowWork, about 30 ms, is the most that searches may cost for several rows at once.
	slowWork = 1 << 24
	// textRowWork is the cost of a row that is not computed in a tight loop, beside that of its bytes.
	textRowWork = 8
)

// ErrTooManyRows says that a batch has more text than should be computed at once. Fewer rows may succeed, and one never gets it.
var ErrTooManyRows = errors.New("expr: too many rows at once")

func textTooLong() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "text computed for one row exceeds %d MiB", maxTextBytes>>20)
}

// Workspace is what the programs of one thread of a query share. They pay for large text, count
// their work, can be stopped, and may return ErrTooManyRows. Those of a nil Workspace do none of that.
type Workspace struct {
	account *memory.Account
	stopped *atomic.Bool
	work    int
	// payers are the machines that have paid since Free was last called.
	payers []*machine
}

// NewWorkspace returns one whose programs fail soon after stopped is set.
func NewWorkspace(account *memory.Account, stopped *atomic.Bool) *Workspace {
	return &Workspace{account: account, stopped: stopped}
}

// Sibling returns a workspace for another thread of the same query.
func (w *Workspace) Sibling() *Workspace {
	if w == nil {
		return nil
	}
	return NewWorkspace(w.account, w.stopped)
}

// Compile is the function of that name, within w.
func (w *Workspace) Compile(exprs []Expr) *Program {
	p := Compile(exprs)
	p.machine.space = w
	return p
}

// CompileFilter is the function of that name, within w.
func (w *Workspace) CompileFilter(e Expr) *Filter {
	f := CompileFilter(e)
	f.machine.space = w
	return f
}

// TakeWork returns what text and other slow values have cost since the last call, in units of about two nanoseconds.
func (w *Workspace) TakeWork() (work int) {
	work, w.work = w.work, 0
	return work
}

// Free drops the large buffers of the programs, whose last results must be in use no more.
func (w *Workspace) Free() {
	if w == nil {
		return
	}
	for _, m := range w.payers {
		m.free()
		m.isPayer = false
	}
	w.payers = nil
}

// stopFlag may be nil.
func (w *Workspace) stopFlag() *atomic.Bool {
	if w == nil {
		return nil
	}
	return w.stopped
}
