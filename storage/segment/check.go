package segment

import (
	"github.com/troupe-db/troupe/internal/kernel"
	"github.com/troupe-db/troupe/internal/vector/filter"
	"github.com/troupe-db/troupe/storage/encoding"
	"github.com/troupe-db/troupe/storage/index"
	"github.com/troupe-db/troupe/storage/index/secondary"
)

// decodingCost is about how many rows a matcher tests in the time of one that must be decoded first.
const decodingCost = 16

// A hint that removes less than one in uselessShare of trialRows rests for restBatches, and then has another trial.
const (
	uselessShare = 8
	trialRows    = 1024
	restBatches  = 15
)

// check is a condition at work in a scan.
type check struct {
	condition *filter.Condition
	cursor    *cursor
	// lookup is nil unless a structure serves the condition.
	lookup *secondary.Lookup

	// verdict is that of the zone map of the page `judged`.
	judged  *index.Page
	verdict filter.Verdict
	// prepared is the page that matcher has turned to. Unless canMatch, its rows must be decoded.
	prepared *index.Page
	canMatch bool
	matcher  encoding.Matcher

	// The rows that came to it of late, and those that it removed.
	tested, removed int
	// resting counts the batches that a hint will pass untested.
	resting int
	// sparesNulls makes it pass every row of a page that has a NULL.
	sparesNulls bool
}

// judge moves to the page that holds a row, and returns the verdict of its zone map.
func (c *check) judge(row int) filter.Verdict {
	if c.cursor.seek(row); c.judged != c.cursor.ref {
		c.judged = c.cursor.ref
		c.verdict = c.condition.Judge(c.cursor.vector.Type, &c.judged.Zone)
		if c.sparesNulls && c.judged.Zone.HasNull {
			c.verdict = filter.EveryRow
		}
	}
	return c.verdict
}

// apply removes from a batch's mask, which has `count` rows, those that fail. It returns how many are left.
func (c *check) apply(r Reader, mask []uint64, from, n, count int, scratch []int32) (int, error) {
	if c.resting > 0 {
		c.resting--
		return count, nil
	}
	if err := c.cursor.load(r); err != nil {
		return 0, err
	}
	if c.prepared != c.cursor.ref {
		c.prepared, c.canMatch = c.cursor.ref, c.matcher.Prepare(c.cursor.page, c.condition)
	}
	if c.canMatch {
		c.matcher.Match(mask, from-c.cursor.ref.From, n)
	} else {
		if err := c.cursor.decode(r, from, n, sparseSelection(mask, n, count, scratch)); err != nil {
			return 0, err
		}
		c.condition.Match(mask, &c.cursor.vector, scratch)
	}
	left := kernel.CountMask(mask)
	// Old batches fade, so the order follows data that changes along the segment.
	c.tested, c.removed = c.tested-c.tested/8+count, c.removed-c.removed/8+count-left
	if c.condition.Hint && c.tested >= trialRows && c.removed < c.tested/uselessShare {
		c.resting, c.tested, c.removed = restBatches, 0, 0
	}
	return left, nil
}

// sparseSelection is selection for a decoder, which gains only from a short list.
func sparseSelection(mask []uint64, n, count int, scratch []int32) []int32 {
	if count > n/4 {
		return nil
	}
	return selection(mask, n, count, scratch)
}

// selection returns the Sel of a batch of n rows whose mask has `count` of them.
func selection(mask []uint64, n, count int, scratch []int32) []int32 {
	if count == n {
		return nil
	}
	return kernel.AppendMask(scratch[:0], mask, 0)
}

// outranks reports whether c has been removing more rows for its cost than other.
func (c *check) outranks(other *check) bool {
	return c.removed*other.cost() > other.removed*c.cost()
}

func (c *check) cost() int {
	if c.canMatch {
		return c.tested
	}
	return c.tested * decodingCost
}

// release lets go of all but the matcher's own buffers.
func (c *check) release() {
	c.matcher.Release()
	*c = check{matcher: c.matcher}
}
