package planner

import (
	"maps"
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
	if count == 1 {
		askOne(s, build, take, then)
		return
	}
	id, asked := s.self.Unique(), 0
	awaited := make(map[catalog.TabletID]int, min(count, maxAskedTablets))
	send := func(i int) {
		request := build(i, id)
		awaited[request.tablet] = i
		s.self.Pass(s.env.Tablets, request.message)
	}
	askMore := func() {
		for ; asked < count && len(awaited) < maxAskedTablets; asked++ {
			send(asked)
		}
	}
	s.ask(id, func() {
		for _, i := range slices.Sorted(maps.Values(awaited)) {
			send(i)
		}
		askMore()
	}, func(message host.Message) {
		answer := message.(A)
		i, waits := awaited[answer.From()]
		if !waits {
			return
		}
		delete(awaited, answer.From())
		if err := take(i, answer); err != nil {
			s.abort(err)
		} else if askMore(); len(awaited) == 0 {
			s.dropRequest()
			then()
		}
	})
}

// askOne spares the shortest statements the bookkeeping of askEach.
func askOne[A tabletAnswer](s *statement, build func(i int, id uint64) tabletRequest, take func(i int, answer A) error, then func()) {
	id := s.self.Unique()
	s.ask(id, func() { s.self.Pass(s.env.Tablets, build(0, id).message) }, func(message host.Message) {
		err := take(0, message.(A))
		if s.dropRequest(); err != nil {
			s.abort(err)
		} else {
			then()
		}
	})
}

func checked(_ int, m tablet.Checked) error { return m.Err }

func (p *planner) answered(id uint64, answer host.Message) {
	if s := p.find(func(s *statement) bool { return s.request != nil && s.request.id == id }); s != nil {
		s.request.answer(answer)
	}
}

// askAgain repeats the requests that a restart may have lost.
func (s *statement) askAgain() {
	scattering := s.query != nil && len(s.query.awaited) > 0
	if !s.ended && s.commit != nil {
		s.askOutcome()
	}
	switch {
	case s.ended:
	case s.request == nil && !scattering:
	case s.restarts == maxRestarts:
		s.abort(sqlerr.New(sqlerr.InternalError, "an actor that the statement waits for keeps failing; the server's log has the cause"))
	default:
		s.restarts++
		if scattering {
			s.scatterAgain()
		}
		if s.request != nil {
			s.request.send()
		}
	}
}
