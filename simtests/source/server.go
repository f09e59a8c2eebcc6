// Package source is a model of a PostgreSQL database that publishes a few tables. It stands in for wire/logical,
// keeps every state that it has had, and fails when told to. Its clocks are its caller's, and so may be the simulator's or the real one.
package source

import (
	"maps"
	"math/rand/v2"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/troupe-db/troupe/internal/replication"
)

// Config is how a server begins and behaves.
type Config struct {
	// Tables are among Names. All but the Unpublished ones are in its one publication, which answers to any name.
	Tables, Unpublished []string
	// Latency is the most that an answer takes, and Beat the time between two heartbeats.
	Latency, Beat time.Duration
}

// Server is the database. Any goroutine may call it.
type Server struct {
	Config
	// Now is its own clock.
	Now func() time.Time

	mu     sync.Mutex
	chance *rand.Rand
	lastID uint32
	// log begins with the state before any transaction.
	log   []*State
	slots map[string]*slot
	// links are the connections that have not been closed, oldest first.
	links []*link
	// callsToBreak, while positive, counts down to the call whose connection breaks.
	callsToBreak int
}

// State is what a transaction has left. It never changes.
type State struct {
	// At is the place of its commit, and End that just past it.
	At, End replication.LSN

	time    time.Time
	tables  []*Table
	changes []change
}

type slot struct {
	// confirmed has every place that it has stood at, the present one last.
	confirmed []replication.LSN
	isLost    bool
	reader    *link
}

func (s *slot) place() replication.LSN { return s.confirmed[len(s.confirmed)-1] }

// New returns a server whose tables are empty.
func New(config Config, now func() time.Time, chance *rand.Rand) *Server {
	const firstID, firstPlace = 16384, 1 << 24
	s := &Server{Config: config, Now: now, chance: chance, lastID: firstID, slots: map[string]*slot{}}
	first := &State{At: firstPlace, End: firstPlace + 32}
	for _, name := range slices.Sorted(slices.Values(config.Tables)) {
		t := s.newTable(name)
		t.IsPublished, first.tables = !slices.Contains(config.Unpublished, name), append(first.tables, t)
	}
	s.log = []*State{first}
	return s
}

func (s *Server) nextID() uint32 {
	s.lastID++
	return s.lastID
}

func (s *Server) last() *State { return s.log[len(s.log)-1] }

// States returns all that it has had, oldest first.
func (s *Server) States() []*State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log
}

// Last returns the present state.
func (s *Server) Last() *State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last()
}

// Before returns the index of the state that has just the commits before a place. It is -1 for the place 0.
func Before(states []*State, place replication.LSN) int {
	return sort.Search(len(states), func(i int) bool { return states[i].At >= place }) - 1
}

// Table returns nil if there is none of that name.
func (s *State) Table(name string) *Table {
	if at := slices.IndexFunc(s.tables, func(t *Table) bool { return t.Name == name }); at >= 0 {
		return s.tables[at]
	}
	return nil
}

// Published returns the tables of the publication, by name.
func (s *State) Published() []*Table {
	return slices.DeleteFunc(slices.Clone(s.tables), func(t *Table) bool { return !t.IsPublished })
}

func (s *State) survey() *replication.Survey {
	survey := &replication.Survey{At: s.End}
	for _, t := range s.Published() {
		survey.Tables = append(survey.Tables, t.describe())
	}
	return survey
}

// Confirmed returns 0 if there is no such slot.
func (s *Server) Confirmed(slot string) replication.LSN {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.slots[slot] == nil {
		return 0
	}
	return s.slots[slot].place()
}

// Unclosed returns what its clients still have open, such as "a stream".
func (s *Server) Unclosed() (kinds []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.links {
		kinds = append(kinds, l.kind)
	}
	return kinds
}

// BreakIn makes the nth call from now break its connection, or none for 0. A call that changes something may have done so.
func (s *Server) BreakIn(calls int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.callsToBreak = calls
}

// Crash breaks all connections. Each slot falls back to where it stood at a checkpoint.
func (s *Server) Crash() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.links {
		l.isBroken = true
	}
	for _, name := range slices.Sorted(maps.Keys(s.slots)) {
		slot := s.slots[name]
		slot.reader, slot.confirmed = nil, slot.confirmed[:1+s.chance.IntN(len(slot.confirmed))]
	}
}

// LoseSlots gives up the log that they need, as max_slot_wal_keep_size does.
func (s *Server) LoseSlots() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, slot := range s.slots {
		if slot.isLost = true; slot.reader != nil {
			slot.reader.isBroken, slot.reader = true, nil
		}
	}
}
