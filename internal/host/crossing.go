package host

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe/internal/pack"
)

// pidName leaves out the process that a PID caches, which any thread may be setting.
type pidName struct {
	isSet       bool
	address, id string
}

func init() {
	pack.As(func(pid *actor.PID) pidName {
		return pidName{pid != nil, pid.GetAddress(), pid.GetId()}
	}, func(name pidName) (*actor.PID, error) {
		if !name.isSet {
			return nil, nil
		}
		return actor.NewPID(name.address, name.id), nil
	})
}
