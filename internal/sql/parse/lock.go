package parse

import "strings"

// RowLock is a clause such as FOR UPDATE.
type RowLock struct {
	Pos
	// Strength is "FOR UPDATE", "FOR NO KEY UPDATE", "FOR SHARE" or "FOR KEY SHARE".
	Strength string
	// Of is nil for all the query's tables.
	Of     []Ident
	NoWait bool
}

// LockMode is one of LOCK TABLE's. Later ones are stronger.
type LockMode uint8

const (
	AccessShare LockMode = iota
	RowShare
	RowExclusive
	ShareUpdateExclusive
	Share
	ShareRowExclusive
	Exclusive
	AccessExclusive
)

var lockModes = [...]string{
	"access share", "row share", "row exclusive", "share update exclusive", "share", "share row exclusive", "exclusive", "access exclusive",
}

// LockTables is LOCK TABLE.
type LockTables struct {
	Pos
	Tables []*TableRef
	Mode   LockMode
	NoWait bool
}

func (*LockTables) statement() {}

// rowLocks reads any locking clauses that come next.
func (p *parser) rowLocks() (locks []RowLock) {
	if p.accept("for read only") {
		return nil
	}
	for p.at("for update", "for no", "for share", "for key") {
		lock := RowLock{Pos: p.pos()}
		for _, strength := range [...]string{"for update", "for no key update", "for share", "for key share"} {
			if lock.Strength == "" && p.accept(strength) {
				lock.Strength = strings.ToUpper(strength)
			}
		}
		if lock.Strength == "" {
			p.unexpected()
		}
		if p.accept("of") {
			lock.Of = list(p, func() Ident {
				name := p.tableName()
				if len(name.Parts) > 1 {
					failSyntax(name.Pos, "%s must specify unqualified relation names", lock.Strength)
				}
				return Ident{Pos: name.Pos, Text: name.Last()}
			})
		}
		p.refusePhrases("skip locked")
		lock.NoWait = p.accept("nowait")
		locks = append(locks, lock)
	}
	return locks
}

func (p *parser) lockTables(at Pos) *LockTables {
	p.accept("table")
	lock := &LockTables{Pos: at, Tables: list(p, p.tableRef), Mode: AccessExclusive}
	if p.accept("in") {
		lock.Mode = p.lockMode()
	}
	lock.NoWait = p.accept("nowait")
	return lock
}

func (p *parser) lockMode() LockMode {
	for mode, phrase := range lockModes {
		if p.accept(phrase + " mode") {
			return LockMode(mode)
		}
	}
	p.unexpected()
	return 0
}
