package planner

import (
	"github.com/troupe-db/troupe/actors/loader"
	"github.com/troupe-db/troupe/internal/sql/change"
	"github.com/troupe-db/troupe/internal/vector"
	"github.com/troupe-db/troupe/storage/rowset"
)

// changer stands between a plan and the loader, and works out what the statement does with each batch in turn.
type changer struct {
	*statement
	// start takes up a batch, and leads to a call of apply. finish follows the last.
	start  func(*vector.Batch)
	finish func()

	waiting          []*vector.Batch
	busy, inputEnded bool
	// deletes belong to the job while the changer is busy.
	deletes rowset.Deletions
}

// newChanger returns one that ends the input of the statement's loader.
func (s *statement) newChanger() *changer {
	c := &changer{statement: s, deletes: rowset.Deletions{}}
	c.finish = func() { s.self.Send(s.loader.pid, loader.End{Deletes: c.deletes}) }
	return c
}

// loadChanges starts the loader of a statement that counts its rows by their effects.
func (s *statement) loadChanges(order loader.Order) {
	s.startLoader(order, func(m loader.Loaded) { s.finish(m.Steps) })
}

func (c *changer) sink() sink {
	return sink{
		take: func(batch *vector.Batch) {
			c.waiting = append(c.waiting, batch)
			c.proceed()
		},
		end: func() {
			c.inputEnded = true
			c.proceed()
		},
	}
}

func (c *changer) proceed() {
	switch {
	case c.busy:
	case len(c.waiting) > 0:
		batch := c.waiting[0]
		c.busy, c.waiting[0], c.waiting = true, nil, c.waiting[1:]
		c.start(batch)
	case c.inputEnded:
		c.finish()
	}
}

// apply works a batch's effect out on the pool, and passes it on.
func (c *changer) apply(work func() (change.Effect, error)) {
	var effect change.Effect
	c.offload(func() (err error) {
		if effect, err = work(); effect.RowIDs != nil {
			c.deletes.Add(effect.RowIDs)
		}
		return err
	}, func() { c.applied(effect) })
}

// count adds an effect to the statement's result, or fails the statement.
func (s *statement) count(effect change.Effect) (ok bool) {
	s.result.Rows += int64(effect.Count)
	if effect.Returning != nil {
		if err := s.keepReturned(effect.Returning); err != nil {
			s.abort(err)
			return false
		}
	}
	return true
}

func (c *changer) applied(effect change.Effect) {
	if !c.count(effect) {
		return
	}
	if effect.Rows != nil {
		c.self.Send(c.loader.pid, loader.Rows{Batch: effect.Rows})
	} else {
		c.credited()
	}
	c.busy = false
	c.proceed()
}
