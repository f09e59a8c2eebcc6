package simtests

import (
	"strings"
	"time"

	"github.com/troupe-db/troupe/simtests/world"
)

// wire is the way from one machine to another. Its name is theirs, with a > between.
type wire struct {
	*world.Wire
	name     string
	from, to *machine
	// cut loses what is sent, and what arrives.
	cut bool
}

// port implements cluster.Network for one machine.
type port struct {
	from  *machine
	wires map[string]*wire
}

func (p port) Send(address string, frame []byte) {
	if w := p.wires[address]; w != nil && !w.cut && w.to.node != nil && !p.from.disk.Dead() {
		w.Send(frame)
	}
}

func (s *simulation) layWires() {
	for _, from := range s.machines {
		from.port = port{from, map[string]*wire{}}
		for _, to := range s.machines {
			w := &wire{name: from.name + ">" + to.name, from: from, to: to}
			w.Wire = s.world.NewWire(w.name, s.latency, func(frame []byte) {
				if !w.cut && to.node != nil {
					to.node.Deliver(frame)
				}
			})
			from.port.wires[to.name], s.cluster.wires = w, append(s.cluster.wires, w)
		}
	}
}

// wiresNamed takes a list with commas, in which * stands for every machine.
func (c *commons) wiresNamed(names string) (wires []*wire) {
	for name := range strings.SplitSeq(names, ",") {
		from, to, _ := strings.Cut(name, ">")
		for _, w := range c.wires {
			if w.from != w.to && (from == "*" || from == w.from.name) && (to == "*" || to == w.to.name) {
				wires = append(wires, w)
			}
		}
	}
	return wires
}

func onWires(action func(*wire)) func(*simulation, string) error {
	return func(s *simulation, names string) error {
		wires := s.cluster.wiresNamed(names)
		for _, w := range wires {
			action(w)
		}
		return doIf(wires != nil, func() {})
	}
}

// onFrame makes a verb of an action on the first frame of a wire. A duration may follow the wire's name.
func onFrame(action func(*wire, time.Duration)) func(*simulation, string) error {
	return func(s *simulation, rest string) error {
		name, text, hasDuration := strings.Cut(rest, " ")
		duration, err := time.ParseDuration(text)
		wires := s.cluster.wiresNamed(name)
		return doIf(len(wires) == 1 && !wires[0].IsEmpty() && (err == nil || !hasDuration) && duration >= 0, func() {
			action(wires[0], duration)
			s.cluster.straysUntil = max(s.cluster.straysUntil, s.world.Now().Sub(world.Dawn)+duration)
		})
	}
}
