package supervision

import (
	"sync"

	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	// maxStatements is far more than any driver caches, so only a client that leaks them gets there.
	maxStatements = 1 << 16
	// maxPortals is lower, since each may hold a snapshot and a running query.
	maxPortals = 1 << 10
	// heldShare is the part of the node's memory that one connection's statements and portals may take.
	heldShare = 8
	// An entry is counted as entryBytes, and the tree of a statement as treeFactor times its text.
	entryBytes = 512
	treeFactor = 16
	// largeTextBytes is the size from which the statement that has no name is counted.
	largeTextBytes = 256 << 10
	// A cursor's query runs batchesAhead of its reader. rowsShare is the part of the node's memory after which no more may be opened.
	batchesAhead = 3
	rowsShare    = 4
)

// held is a session's prepared statements and portals. Only the session's goroutine changes them, and
// it reads them freely; mu is for the statements that list them. The one of each that has no name is not in account.
type held struct {
	mu         sync.Mutex
	statements map[string]*Prepared
	portals    map[string]*Portal
	account    *memory.Account
	// request pays for the message or the text that the session is at, if that is large.
	request *memory.Account
	// unnamed pays for the statement that has no name, if that is large, and rows for what the cursors' queries have ready.
	unnamed, rows *memory.Account
}

func (h *held) open(budget *memory.Budget) {
	h.statements, h.portals, h.account = map[string]*Prepared{}, map[string]*Portal{}, budget.NewAccount()
	h.request, h.unnamed, h.rows = budget.NewAccount(), budget.NewAccount(), budget.NewAccount()
}

func (h *held) close() {
	h.account.Close()
	h.request.Close()
	h.unnamed.Close()
	h.rows.Close()
}

// Reserve takes memory for the client's request, until the next arrives or the session is idle.
func (s *Session) Reserve(bytes int64) error { return s.held.request.Reserve(bytes) }

func (h *held) releaseRequest() {
	if bytes := h.request.Held(); bytes > 0 {
		h.request.Release(bytes)
	}
}

func (p *Prepared) sizeBytes() int64 {
	if p.Name == "" {
		return 0
	}
	return int64(entryBytes + len(p.Name) + treeFactor*(len(p.SQL)+len(p.Params)+4*len(p.Columns)))
}

func (h *held) reserve(sizeBytes int64, count, maxCount int, kind, remedy string) error {
	switch limit := h.account.Limit() / heldShare; {
	case sizeBytes == 0:
		return nil
	case count >= maxCount:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a connection may have at most %d %s", maxCount, kind).WithHint("%s those that are no longer needed.", remedy)
	case h.account.Held()+sizeBytes > limit:
		return sqlerr.New(sqlerr.OutOfMemory, "the prepared statements and cursors of a connection may take at most %d bytes", limit).
			WithHint("%s those that are no longer needed, or start the server with a larger --memory.", remedy)
	default:
		return h.account.Reserve(sizeBytes)
	}
}

func (h *held) addStatement(p *Prepared) error {
	if err := h.reserve(p.sizeBytes(), len(h.statements), maxStatements, "prepared statements", "DEALLOCATE"); err != nil {
		return err
	}
	// What was reserved to read and parse it is needed for longer than the request.
	if size := max(h.request.Held(), int64(len(p.SQL))); p.Name == "" && size >= largeTextBytes {
		h.releaseRequest()
		h.unnamed.Charge(size)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.statements[p.Name] = p
	return nil
}

// shelveUnnamed keeps only the text of a large statement, which an idle client will most likely never run again.
func (h *held) shelveUnnamed() {
	p := h.statements[""]
	if p == nil || h.unnamed.Held() <= int64(len(p.SQL)) {
		return
	}
	shelved := *p
	shelved.Statement, shelved.isShelved = nil, p.Statement != nil
	h.unnamed.Release(h.unnamed.Held() - int64(len(p.SQL)))
	h.mu.Lock()
	defer h.mu.Unlock()
	h.statements[""] = &shelved
}

func (h *held) removeStatement(name string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if p := h.statements[name]; p != nil {
		h.account.Release(p.sizeBytes())
		delete(h.statements, name)
	}
	if bytes := h.unnamed.Held(); name == "" && bytes > 0 {
		h.unnamed.Release(bytes)
	}
}

func (h *held) statement(name string) (*Prepared, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch p := h.statements[name]; {
	case p != nil:
		return p, nil
	case name == "":
		return nil, sqlerr.New(sqlerr.InvalidStatementName, "unnamed prepared statement does not exist")
	default:
		return nil, sqlerr.New(sqlerr.InvalidStatementName, `prepared statement "%s" does not exist`, name)
	}
}

func (p *Portal) sizeBytes() int64 {
	if p.Name == "" {
		return 0
	}
	size := entryBytes + len(p.Name) + treeFactor*len(p.SQL)
	for _, argument := range p.arguments {
		size += treeFactor + len(argument.Value.Text)
	}
	return int64(size)
}

func (h *held) addPortal(p *Portal) error {
	if limit := h.rows.Limit() / rowsShare; p.Name != "" && h.rows.Held() > limit {
		return sqlerr.New(sqlerr.OutOfMemory, "the rows that wait in the cursors of a connection may take at most %d bytes", limit).
			WithHint("CLOSE those that are no longer needed, or start the server with a larger --memory.")
	}
	if err := h.reserve(p.sizeBytes(), len(h.portals), maxPortals, "cursors and portals", "CLOSE"); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.portals[p.Name] = p
	return nil
}

func (h *held) removePortal(p *Portal) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.portals[p.Name] == p {
		h.account.Release(p.sizeBytes())
		delete(h.portals, p.Name)
	}
}
