// Package disk stands in for a node's files, commit log and key-value store, and for
// the place of its backups and a cluster's bucket. It keeps them in memory, knows which bytes are durable, and fails when told to.
package disk

import (
	"errors"
	"math/rand/v2"
	"slices"
	"syscall"

	"github.com/troupe-db/troupe/storage/blob"
	"github.com/troupe-db/troupe/supervision"
)

// Op is a kind of call that can be made to fail.
type Op string

// The calls on files, on the log and on the key-value store.
const (
	Create  Op = "create"
	Write   Op = "write"
	Sync    Op = "sync"
	SyncDir Op = "sync-dir"
	Read    Op = "read"
	Remove  Op = "remove"
	List    Op = "list"
	Reserve Op = "log-reserve"
	Append  Op = "log-append"
	Replay  Op = "log-replay"
	Put     Op = "kv-write"
	Scan    Op = "kv-scan"
)

// Ops lists them all.
var Ops = []Op{Create, Write, Sync, SyncDir, Read, Remove, List, Reserve, Append, Replay, Put, Scan}

// Fullness is how much a disk refuses. As on a real one, files stop first, then commits, and checkpoints last.
type Fullness int

const (
	Roomy Fullness = iota
	NoFiles
	NoCommits
	NoCheckpoints
)

// ErrDead fails every call from the one that the program died in, until Recover.
var ErrDead = errors.New("the program has died")

// Disk is one node's storage, across its starts.
type Disk struct {
	chance *rand.Rand
	// Note hears of what the faults did.
	Note func(what string)

	files files
	log   commitLog
	kv    store
	place place
	cache files

	Fullness Fullness
	failing  []Op
	// callsToDeath, while positive, counts down to the call that the program dies in.
	callsToDeath int
	dead         bool
	// Calls counts all that were made.
	Calls int
	// ScratchRead is told the name of a file whenever it is read and has never been synced.
	ScratchRead func(name string)
}

// New returns an empty disk. Chance decides what is left of writes that were cut short.
func New(chance *rand.Rand) *Disk {
	d := &Disk{chance: chance, Note: func(string) {}, ScratchRead: func(string) {}}
	d.files, d.place.files = newFiles(d, "segments"), newFiles(d, "backup")
	d.cache = newFiles(d, "cache")
	d.log.disk = d
	d.kv.disk = d
	return d
}

// Blank returns another disk, which is empty and has no faults.
func (d *Disk) Blank() *Disk { return New(d.chance) }

// Storage returns the disk as a node opens it.
func (d *Disk) Storage() *supervision.Storage {
	return &supervision.Storage{Files: &d.files, Log: &d.log, KV: &d.kv}
}

// Cache returns the folder for copies of a store's files.
func (d *Disk) Cache() blob.Folder { return &d.cache }

// FailNext makes the next call of a kind fail.
func (d *Disk) FailNext(op Op) { d.failing = append(d.failing, op) }

// Unspent returns the failures that no call has met yet.
func (d *Disk) Unspent() []Op { return d.failing }

// NeedsRestart reports whether the log or the key-value store has failed, after which it takes no write until it is opened again.
func (d *Disk) NeedsRestart() bool { return d.log.broken || d.kv.failure != nil }

// DieIn makes the program die in the nth call from now, which may then be partly done.
func (d *Disk) DieIn(calls int) { d.callsToDeath = calls }

// Dead reports whether that call has come.
func (d *Disk) Dead() bool { return d.dead }

// call returns the fault of a call, if any, and whether the call may have done some of its work all the same.
func (d *Disk) call(op Op) (partly bool, fault error) {
	if d.dead {
		return false, ErrDead
	}
	d.Calls++
	if d.callsToDeath--; d.callsToDeath == 0 {
		d.dead = true
		d.Note("death in " + string(op))
		return true, ErrDead
	}
	if i := slices.Index(d.failing, op); i >= 0 {
		d.failing = slices.Delete(d.failing, i, i+1)
		d.Note("failed " + string(op))
		return true, syscall.EIO
	}
	return false, nil
}

// try makes a call that is either done or not.
func (d *Disk) try(op Op, do func()) error {
	partly, fault := d.call(op)
	if fault == nil || partly && d.coin() {
		do()
	}
	return fault
}

func (d *Disk) coin() bool { return d.chance.IntN(2) == 0 }

// Recover readies the disk for the next start, after the program has ended in any way.
func (d *Disk) Recover() {
	d.dead, d.callsToDeath = false, 0
	d.files.writing, d.files.reading, d.kv.failure = 0, nil, nil
	d.cache.writing, d.cache.reading = 0, nil
	d.place.writing, d.place.reading, d.place.isTaken = 0, nil, false
}

// LosePower keeps what is synced, and by chance some of the rest.
func (d *Disk) LosePower() {
	d.files.losePower()
	d.place.losePower()
	d.log.losePower()
	d.cache.losePower()
}

// Heal ends every fault, and undoes the flips of bits.
func (d *Disk) Heal() {
	d.Fullness, d.failing, d.callsToDeath, d.kv.flipsNext = Roomy, nil, 0, false
	for _, undo := range d.files.flips {
		undo()
	}
	d.files.flips = nil
}
