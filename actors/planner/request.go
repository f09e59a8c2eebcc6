package planner

import (
	"github.com/troupe-db/troupe/internal/host"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// request is a question to tablets or the compactor that has not had all its answers.
type request struct {
	id uint64
	// send asks, or asks again.
	send   func()
	answer func(host.Message)
	// withdraw, unless nil, says that the answer is no longer wanted.
	withdraw func()
}

// ask makes a request. Its answer is called until the statement drops the request or makes another.
func (s *statement) ask(id uint64, send func(), answer func(host.Message)) {
	s.request = &request{id: id, send: send, answer: answer}
	send()
}

func (p *planner) answered(id uint64, answer host.Message) {
	if s := p.find(func(s *statement) bool { return s.request != nil && s.request.id == id }); s != nil {
		s.request.answer(answer)
	}
}

// askAgain repeats the requests that a restart may have lost.
func (s *statement) askAgain() {
	scattering := s.query != nil && len(s.query.awaited) > 0
	switch {
	case s.ended:
	case s.commit != nil:
		s.askOutcome()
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
