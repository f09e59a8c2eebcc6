package host

import (
	"log/slog"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
)

type receiver func(Message)

func (r receiver) Receive(m Message) { r(m) }

// startChain starts a root that passes each message of type M to its child.
func startChain[M Message](t *testing.T, child func(*Self, Message)) *Tree {
	machine, log := NewMachine(1), slog.New(slog.DiscardHandler)
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return log }))
	tree := NewTree(machine, system, "root", actor.NewRestartingStrategy(), log)
	err := tree.Start(func(self *Self) Actor {
		var next *actor.PID
		return receiver(func(message Message) {
			if _, isStart := message.(Started); isStart {
				next = self.Spawn("child", func(self *Self) Actor { return receiver(func(m Message) { child(self, m) }) })
			} else if _, isWanted := message.(M); isWanted {
				self.Pass(next, message)
			}
		})
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		inbox := tree.NewInbox()
		inbox.Watch(tree.Root())
		tree.Stop(tree.Root())
		inbox.Take()
		machine.Close()
	})
	return tree
}

func TestARelayRunsIdleActorsItself(t *testing.T) {
	tree := startChain[chan string](t, func(_ *Self, m Message) {
		if stacks, isAsked := m.(chan string); isAsked {
			stacks <- string(debug.Stack())
		}
	})
	// The actors are busy at first, with their own start.
	stacks := make(chan string, 1)
	for range 100_000 {
		if tree.Relay(tree.Root(), stacks); strings.Contains(<-stacks, "(*Tree).Relay") {
			return
		}
		runtime.Gosched()
	}
	t.Error("the child never ran on the caller's goroutine")
}

func TestRelayedMessagesComeOnceAndInOrderThroughPanics(t *testing.T) {
	const senders, each, panicEvery = 8, 3000, 701
	type numbered struct{ sender, number int }
	var next [senders]int // Only the mailbox guards it.
	var all sync.WaitGroup
	all.Add(senders * each)
	count := func(m numbered) {
		if m.number != next[m.sender] {
			t.Errorf("got %v in place of number %d", m, next[m.sender])
		}
		next[m.sender] = m.number + 1
		all.Done()
	}
	tree := startChain[numbered](t, func(_ *Self, message Message) {
		switch m := message.(type) {
		case numbered:
			if m.number%panicEvery == 0 {
				panic("injected")
			}
			count(m)
		case Ending:
			if m.Lost != nil {
				count(m.Lost.(numbered))
			}
		}
	})
	for sender := range senders {
		go func() {
			for number := range each {
				if number%(sender+2) == 0 {
					tree.Send(tree.Root(), numbered{sender, number})
				} else {
					tree.Relay(tree.Root(), numbered{sender, number})
				}
			}
		}()
	}
	all.Wait()
}

func TestARelayLeavesActorsThatNeverRest(t *testing.T) {
	const rounds = 10 * maxTurns
	relayed, done := 0, make(chan struct{})
	tree := startChain[int](t, func(self *Self, m Message) {
		switch round, isRound := m.(int); {
		case isRound && round == rounds:
			close(done)
		case isRound:
			if self.relay != nil {
				relayed++
			}
			self.Pass(self.Parent(), round+1)
		}
	})
	tree.Relay(tree.Root(), 0)
	if <-done; relayed > maxTurns {
		t.Errorf("the relay delivered %d messages to one actor", relayed)
	}
}

func TestOnlyACommitsRelayRunsJobsAndThenOneSync(t *testing.T) {
	type stacks struct {
		taken []string
		done  chan []string
	}
	tree := startChain[stacks](t, func(self *Self, message Message) {
		m, isOurs := message.(stacks)
		job := func() Message { return stacks{append(m.taken, string(debug.Stack())), m.done} }
		switch {
		case !isOurs:
		case len(m.taken) == 0:
			self.PassJob(job)
		case len(m.taken) < 3:
			self.PassIO(job)
		default:
			m.done <- m.taken
		}
	})
	done, ranBoth := make(chan []string, 1), false
	isCallers := func(stack string) bool { return strings.Contains(stack, "testing.tRunner") }
	// The actors may be busy with their start, or with the end of the last try.
	for try := 0; try < 100_000 && (try < 100 || !ranBoth); try++ {
		if tree.Relay(tree.Root(), stacks{done: done}); slices.ContainsFunc(<-done, isCallers) {
			t.Fatal("a query's relay ran a job")
		}
		runtime.Gosched()
		tree.RelayCommit(tree.Root(), stacks{done: done})
		taken := <-done
		if ranBoth = ranBoth || isCallers(taken[0]) && isCallers(taken[1]); isCallers(taken[2]) {
			t.Fatal("the caller waited for a second sync")
		}
		runtime.Gosched()
	}
	if !ranBoth {
		t.Error("the jobs never ran on the caller's goroutine")
	}
}
