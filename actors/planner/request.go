package planner

import (
	"slices"

	"github.com/troupe-db/troupe/actors/tablet"
	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// request is a question to tablets or the compactor that has not had all its answers.
type request struct {
	id uint64
	// send asks, or asks again.
	send   func()
	answer func(host.Message)
	// withdraw, unless nil, is called when it is dropped.
	withdraw func()
}

// ask makes a request. Its answer is called until the statement drops the request or makes another.
func (s *statement) ask(id uint64, send func(), answer func(host.Message)) {
	s.request = &request{id: id, send: send, answer: answer}
	send()
}

// dropRequest stops waiting for answers.
func (s *statement) dropRequest() {
	if s.request != nil && s.request.withdraw != nil {
		s.request.withdraw()
	}
	s.request = nil
	s.showWait(false)
}

// tabletRequest is a message, and the tablet that is to answer it.
type tabletRequest struct {
	tablet  catalog.TabletID
	message host.Message
}

type tabletAnswer interface{ From() catalog.TabletID }

// askEach sends count requests to as many tablets, a limited number at a time. An error from take fails the statement.
func askEach[A tabletAnswer](s *statement, count int, build func(i int, id uint64) tabletRequest, take func(i int, answer A) error, then func()) {
	if count == 0 {
		then()
		return
	}
	p := &poll[A]{s: s, count: count, build: build, take: take, then: then}
	p.request, p.awaited = request{id: s.self.Unique(), send: p.sendAll, answer: p.hear}, p.room[:0]
	s.request = &p.request
	p.askMore()
}

// poll is the request of an askEach.
type poll[A tabletAnswer] struct {
	request
	s            *statement
	count, asked int
	build        func(i int, id uint64) tabletRequest
	take         func(i int, answer A) error
	then         func()
	// awaited is in the order asked. It starts in room, as the shortest statements ask one tablet.
	awaited []awaitedAnswer
	room    [1]awaitedAnswer
}

type awaitedAnswer struct {
	i    int
	from catalog.TabletID
}

func (p *poll[A]) askMore() {
	for ; p.asked < p.count && len(p.awaited) < maxAskedTablets; p.asked++ {
		request := p.build(p.asked, p.id)
		p.awaited = append(p.awaited, awaitedAnswer{p.asked, request.tablet})
		p.s.self.Pass(p.s.env.Tablets, request.message)
	}
}

func (p *poll[A]) sendAll() {
	for _, a := range p.awaited {
		p.s.self.Pass(p.s.env.Tablets, p.build(a.i, p.id).message)
	}
}

func (p *poll[A]) hear(message host.Message) {
	answer := message.(A)
	from := answer.From()
	at := slices.IndexFunc(p.awaited, func(a awaitedAnswer) bool { return a.from == from })
	if at < 0 {
		return
	}
	err := p.take(p.awaited[at].i, answer)
	if p.awaited = slices.Delete(p.awaited, at, at+1); err != nil {
		p.s.dropRequest()
		p.s.abort(err)
	} else if p.askMore(); len(p.awaited) == 0 {
		p.s.dropRequest()
		p.then()
	}
}

func checked(_ int, m tablet.Checked) error { return m.Err }

func (p *planner) answered(id uint64, answer host.Message) {
	if s := p.find(func(s *statement) bool { return s.request != nil && s.request.id == id }); s != nil {
		s.request.answer(answer)
	}
}

// askAgain repeats the requests that a restart may have lost.
func (s *statement) askAgain(after host.Restarted) {
	scattering := s.query != nil && len(s.query.awaited) > 0
	if !s.ended && s.commit != nil {
		s.askOutcome()
	}
	if pull := s.awaitedWave(); pull != nil {
		s.self.Send(s.env.Worker, *pull)
	}
	switch {
	case s.ended:
	case s.request == nil && !scattering:
	case s.restarts+after.Panics() > maxRestarts:
		s.abort(sqlerr.New(sqlerr.InternalError, "an actor that the statement waits for keeps failing; the server's log has the cause"))
	default:
		s.restarts += after.Panics()
		if scattering {
			s.scatterAgain()
		}
		if s.request != nil {
			s.request.send()
		}
	}
}

// cutOff ends a wait for an answer that may never come, as the node cannot reach another.
func (s *statement) cutOff(cause error) {
	switch {
	case s.ended:
	case s.commit != nil:
		s.commit = nil
		s.end(Ended{Err: sqlerr.New(sqlerr.CompletionUnknown, "the outcome of the commit is unknown: %v", cause).WithHint("See on another node whether the change is there.")})
	case s.request != nil || s.loader != nil || s.usesBatch() || s.query != nil && len(s.query.awaited) > 0 || s.awaitedWave() != nil:
		s.abort(cause)
	}
}
