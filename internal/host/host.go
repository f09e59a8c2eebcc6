// Package host is the actors' only way to time, randomness, threads and
// mailboxes. A simulator that replaces the Host decides every race.
package host

import (
	"math/rand/v2"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// Host is the world outside the actors.
type Host interface {
	Now() time.Time
	// After calls fire once, on any thread, unless it is cancelled first.
	After(delay time.Duration, fire func()) (cancel func())
	Random() uint64
	// Threads returns the size of the CPU pool.
	Threads() int
	// Compute runs step on the CPU pool, in turn with other work, until it returns false.
	Compute(step func() (more bool))
	// Background is Compute for work that yields to it.
	Background(step func() (more bool))
	// IO runs a job that may wait for a disk.
	IO(job func())
	// Mailbox returns the mailbox of a new actor. Others may have the same name.
	Mailbox(name string) actor.Mailbox
	// Queue returns what a goroutine outside the tree waits on.
	Queue() Queue
	// Await is a queue's Take for a CPU job that needs another node's answer. Other jobs have its thread meanwhile.
	Await(Queue) Message
	// Close waits for all jobs. The actors must have stopped.
	Close()
}

// ioThreads bounds the syncs in flight. It is enough that the commit log's
// sync seldom queues behind those of segments.
const ioThreads = 32

// Machine is the real Host.
type Machine struct {
	threads  int
	cpu, io  *pool
	couriers couriers
}

// NewMachine returns a host whose CPU pool has that many threads.
func NewMachine(threads int) *Machine {
	m := &Machine{threads: threads, cpu: newPool(threads), io: newPool(ioThreads)}
	m.cpu.relieves, m.cpu.courtesy = true, &m.couriers.courtesy
	return m
}

// remoteJobs bounds the I/O jobs in flight once some wait for a network, which takes no thread of the system's.
const remoteJobs = 1024

// ExpectNetwork widens the I/O pool, so that the commit log's sync does not queue behind uploads.
func (m *Machine) ExpectNetwork() {
	m.io.mu.Lock()
	defer m.io.mu.Unlock()
	m.io.limit = remoteJobs
}

// ShareCores is for a node of a cluster, before any job. A message for another node passes through
// several goroutines, each of which would otherwise wait out a busy pool's time slice of 10 ms.
func (m *Machine) ShareCores() { m.cpu.yields = true }

// Now implements Host.
func (m *Machine) Now() time.Time { return time.Now() }

// After implements Host.
func (m *Machine) After(delay time.Duration, fire func()) (cancel func()) {
	timer := time.AfterFunc(delay, fire)
	return func() { timer.Stop() }
}

// Random implements Host.
func (m *Machine) Random() uint64 { return rand.Uint64() }

// Threads implements Host.
func (m *Machine) Threads() int { return m.threads }

// Compute implements Host.
func (m *Machine) Compute(step func() bool) { m.cpu.submit(task{step: step}) }

// Background implements Host.
func (m *Machine) Background(step func() bool) { m.cpu.submit(task{step, background}) }

// IO implements Host.
func (m *Machine) IO(job func()) {
	m.io.submit(task{step: func() bool {
		job()
		return false
	}})
}

// Mailbox implements Host.
func (m *Machine) Mailbox(string) actor.Mailbox { return newMailbox(&m.couriers) }

// Queue implements Host.
func (m *Machine) Queue() Queue { return newQueue() }

// Await implements Host.
func (m *Machine) Await(q Queue) Message {
	m.cpu.standAside()
	defer m.cpu.comeBack()
	return q.Take()
}

// Close implements Host.
func (m *Machine) Close() {
	// The last CPU job of an actor may hand its clean-up to the I/O pool.
	m.couriers.errands.Wait()
	m.cpu.close()
	m.io.close()
	m.couriers.close()
}
