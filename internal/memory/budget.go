// Package memory accounts a node's bulk memory against its one limit.
package memory

import (
	"runtime"
	"sync/atomic"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// Budget is the limit and what is taken of it. It never waits.
type Budget struct {
	limit int64
	used  atomic.Int64
	// work is the part of used that accounts hold.
	work    atomic.Int64
	reclaim func(bytes int64)
}

// NewBudget returns a budget of limitBytes.
func NewBudget(limitBytes int64) *Budget { return &Budget{limit: limitBytes} }

// ReclaimFrom names the cache that gives way to work: reclaim is to release
// that many bytes if it can. It is set once, before the budget is shared.
func (b *Budget) ReclaimFrom(reclaim func(bytes int64)) { b.reclaim = reclaim }

// Limit returns the limit in bytes.
func (b *Budget) Limit() int64 { return b.limit }

// Used returns the bytes taken.
func (b *Budget) Used() int64 { return b.used.Load() }

// TakeSpare takes bytes only if they are free now. It is for caches.
func (b *Budget) TakeSpare(bytes int64) bool {
	for {
		used := b.used.Load()
		if used+bytes > b.limit {
			return false
		}
		if b.used.CompareAndSwap(used, used+bytes) {
			return true
		}
	}
}

// Release gives bytes back.
func (b *Budget) Release(bytes int64) { b.used.Add(-bytes) }

// take takes bytes, at the cache's cost if need be, and reports whether they fit.
func (b *Budget) take(bytes int64) bool {
	work := b.work.Add(bytes)
	if excess := b.used.Add(bytes) - b.limit; excess > 0 && b.reclaim != nil {
		b.reclaim(excess)
	}
	// What is used may still be over the limit, by the bytes of a thread that has yet to reclaim its own.
	return work <= b.limit
}

func (b *Budget) give(bytes int64) {
	b.work.Add(-bytes)
	b.Release(bytes)
}

// Account is what one query, load or tablet holds of a budget. Any thread may use it.
type Account struct {
	budget *Budget
	held   atomic.Int64
}

// closed, as an account's balance, makes it ignore jobs that outlive their owner.
const closed = -1

// NewAccount opens an account that holds nothing.
func (b *Budget) NewAccount() *Account { return &Account{budget: b} }

// collectBytes is the least that Reserve collects garbage for. The collector keeps to its
// limit only while the heap grows by degrees; a huge buffer would come on top of the garbage.
const collectBytes = 32 << 20

// Reserve takes bytes, or fails with 53200 and takes nothing.
func (a *Account) Reserve(bytes int64) error {
	if !a.crowdsOut(bytes) {
		if a.Charge(bytes) {
			if bytes >= max(a.budget.limit/8, collectBytes) {
				runtime.GC()
			}
			return nil
		}
		a.Release(bytes)
	}
	return sqlerr.New(sqlerr.OutOfMemory, "out of memory").
		WithDetail("The statement holds %d bytes and asked for %d more, of the server's %d.", a.Held(), bytes, a.budget.limit).
		WithHint("Start the server with a larger --memory, or ask for less at once.")
}

// crowdsOut reports whether bytes would take a large account into the last sixteenth of the limit.
// That is kept for small ones, so a statement that cannot spill fails alone.
func (a *Account) crowdsOut(bytes int64) bool {
	limit, held := a.budget.limit, a.held.Load()
	return held != closed && held+bytes > limit/32 && a.budget.work.Load()+bytes > limit-limit/16
}

// Charge takes bytes that are already in use and cannot be refused. It
// reports whether they fit; if not, the caller should shed what it can.
func (a *Account) Charge(bytes int64) bool {
	return !a.add(bytes) || a.budget.take(bytes)
}

// Release gives bytes back.
func (a *Account) Release(bytes int64) {
	if a.add(-bytes) {
		a.budget.give(bytes)
	}
}

// Held returns the bytes that the account holds.
func (a *Account) Held() int64 { return max(a.held.Load(), 0) }

// IsTight reports whether something of the given size, which the account holds and could write
// to disk, should go there. Work keeps to half of the limit, which leaves room for short statements,
// for the cache and for garbage. But what is small stays, or it would leave in crumbs; the fuller
// memory is, the smaller that must be, so that many statements can each keep a little.
func (a *Account) IsTight(sizeBytes int64) bool {
	return a.budget.work.Load() > a.budget.limit/2 && sizeBytes > a.Allowance()/4
}

// Allowance returns how much an operator may plan to take for a while, though it cannot write that
// to disk. It is a part of what is free, so statements that ask one after another never take it all.
func (a *Account) Allowance() int64 {
	limit := a.budget.limit
	free := limit - limit/8 - a.budget.work.Load()
	return min(max(free/4, limit/128), limit/8)
}

// Limit returns that of the budget.
func (a *Account) Limit() int64 { return a.budget.limit }

// Close gives everything back, for good.
func (a *Account) Close() { a.budget.give(max(a.held.Swap(closed), 0)) }

func (a *Account) add(bytes int64) (open bool) {
	for {
		held := a.held.Load()
		if held == closed {
			return false
		}
		if held+bytes < 0 {
			panic("memory: released more than was held")
		}
		if a.held.CompareAndSwap(held, held+bytes) {
			return true
		}
	}
}
