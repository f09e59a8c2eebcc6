package subscriber

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/actors/cluster"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	// The rest after a failure doubles, from the first to the longest. It starts over after an attempt that has run for as long as that.
	firstBackoff, longestBackoff = 100 * time.Millisecond, 5 * time.Second
	// rememberedCauses are enough for an outage in which a few errors take turns.
	rememberedCauses = 16
)

// charge is one generation of a subscription. It outlasts its subscriber's incarnations, so that panics back off too.
type charge struct {
	env        *Env
	attempter  Attempter
	id         catalog.ID
	generation uint64
	record     *record

	backoff time.Duration
	// logged are the causes of the present outage.
	logged []string
}

// subscription returns it as the catalog has it now, or nil if its generation has passed.
func (c *charge) subscription() *catalog.Subscription {
	if s := c.env.Catalog().SubscriptionByID(c.id); s != nil && s.Generation == c.generation {
		return s
	}
	return nil
}

type subscriber struct {
	self *host.Self
	*charge
	// running is nil while it rests, or waits for a predecessor's attempt to end.
	running   *attempt
	isResting bool
}

type attempt struct {
	id      catalog.ID
	starter *actor.PID
	began   time.Time
	// stop is for the starter alone.
	stop                    func()
	isStopped, hasConnected atomic.Bool
}

// ended goes to the parent, whose address outlasts any subscriber.
type ended struct {
	attempt *attempt
	err     error
}

type rested struct{}

func produceSubscriber(c *charge) host.Producer {
	return func(self *host.Self) host.Actor { return &subscriber{self: self, charge: c} }
}

func (s *subscriber) Receive(message host.Message) {
	switch m := message.(type) {
	case host.Started:
		if m.Again {
			s.rest()
		}
	case rested:
		s.isResting = false
	case ended:
		s.conclude(m)
	case cluster.CutOff:
		// The others may have a new leader by now, which needs the slot.
		if s.env.Seat.Trouble() != nil {
			s.halt()
		}
	case host.Ending:
		s.halt()
		return
	default:
		return
	}
	if s.running == nil && !s.isResting {
		s.begin()
	}
}

func (s *subscriber) begin() {
	subscription := s.subscription()
	if subscription == nil || !s.env.Seat.Leads() || s.env.Seat.Trouble() != nil {
		// No message says that a node can serve again.
		s.rest()
	} else if s.record.isTaken.CompareAndSwap(false, true) {
		s.start(subscription)
	}
}

// start needs the record, which the attempt gives back as it ends.
func (s *subscriber) start(subscription *catalog.Subscription) {
	a := &attempt{id: s.id, starter: s.self.PID(), began: s.self.Now()}
	tree, parent, charge, earlier := s.self.Tree, s.self.Parent(), s.charge, s.record.noteStart(s.generation)
	tell := func(told activity.Attempt) {
		if told.Phase != activity.Connecting {
			a.hasConnected.Store(true)
		}
		charge.record.noteProgress(earlier, told)
	}
	end := func(err error) {
		// Whatever ends an attempt that is no longer wanted says nothing of the source.
		if charge.record.noteEnd(); err != nil && !a.isStopped.Load() && charge.subscription() != nil {
			charge.record.noteFailure(err, tree.Now())
		}
		charge.record.isTaken.Store(false)
		tree.Send(parent, ended{a, err})
	}
	defer func() {
		if s.running == nil { // The attempter has panicked.
			end(nil)
		}
	}()
	a.stop = s.attempter.Attempt(subscription, tell, end)
	s.running = a
}

func (s *subscriber) halt() {
	if s.running != nil && !s.running.isStopped.Swap(true) {
		s.running.stop()
	}
}

func (s *subscriber) conclude(m ended) {
	a := m.attempt
	if a == s.running {
		s.running = nil
		if a.hasConnected.Load() && s.self.Now().Sub(a.began) >= longestBackoff {
			s.backoff, s.logged = 0, nil
		}
		if m.err != nil && !errors.As(m.err, new(Panic)) {
			if s.rest(); !a.isStopped.Load() {
				s.log(m.err)
			}
		}
	}
	if reason, isPanic := errors.AsType[Panic](m.err); isPanic && a.starter.Equal(s.self.PID()) {
		panic(reason)
	}
}

func (s *subscriber) rest() {
	s.backoff, s.isResting = min(max(2*s.backoff, firstBackoff), longestBackoff), true
	s.self.After(s.backoff, rested{})
}

// log tells of each cause once. Ports and process ids do not make it another.
func (s *subscriber) log(err error) {
	failure, subscription := sqlerr.From(err), s.subscription()
	message := failure.Message
	if class := failure.State[:2]; class == "22" || class == "23" {
		message = "the message may quote a row; sys.subscriptions has it"
	}
	cause := string(failure.State) + strings.Join(strings.FieldsFunc(message, unicode.IsDigit), "")
	if subscription == nil || slices.Contains(s.logged, cause) {
		return
	}
	s.logged = append(s.logged[max(len(s.logged)+1-rememberedCauses, 0):], cause)
	s.self.Log.Warn("a subscription has failed and will be retried", "subscription", subscription.Name,
		"database", s.databaseOf(subscription), "error_code", string(failure.State), "error", message)
}

func (s *subscriber) databaseOf(subscription *catalog.Subscription) string {
	if database := s.env.Catalog().DatabaseByID(subscription.Database); database != nil {
		return database.Name
	}
	return ""
}
