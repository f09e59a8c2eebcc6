package kafka

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/routine"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/supervision"
)

// loader commits records, each time with the place that they lead to.
type loader struct {
	*runner
	session *supervision.Session
	// serial is the stored position's. A commit is refused if that has moved.
	serial uint64
	place  place
}

// windowBatches times max_batch_rows is the number of rows over which bad ones are counted, as in Doris.
const windowBatches = 10

// errorWindow counts the rows since the job was started or resumed, or the window last filled.
type errorWindow struct{ good, bad int64 }

func (w errorWindow) with(t supervision.Tally) errorWindow {
	return errorWindow{w.good + t.Loaded, w.bad + t.Count}
}

func (w errorWindow) isWithin(spec *routine.Spec) bool {
	return w.bad <= spec.MaxErrors && float64(w.bad) <= spec.MaxFilterRatio*float64(w.good+w.bad)
}

// load commits records or, if one of them pauses the job, all that come before it. It finds that one by halving.
func (l *loader) load(records []record) error {
	// The first try takes no bad row. It counts them all only if some may be allowed.
	ratio := 0.0
	if l.errors.bad < l.spec.MaxErrors {
		ratio = math.SmallestNonzeroFloat64
	}
	tally, err := l.commit(records, ratio)
	if isOfRows(err, tally) && tally.Count > 0 && l.errors.with(tally).isWithin(l.spec) {
		tally, err = l.commit(records, 1)
	}
	switch {
	case len(records) > 1 && (isOfRows(err, tally) || sqlerr.Is(err, sqlerr.OutOfMemory)):
		half := len(records) / 2
		if err := l.load(records[:half]); err != nil {
			return err
		}
		return l.load(records[half:])
	case len(records) == 1 && isOfRows(err, tally):
		bad := records[0]
		cause := describe(bad, sqlerr.From(err))
		if tally.Count > 0 {
			cause = describe(bad, tally.First[0].Err) + ". That is more bad rows than max_error_number or max_filter_ratio allows"
		}
		return haltf("%s. To go on without that record, run %s", cause, l.moveSQL([]int32{bad.partition}, fmt.Sprint(bad.offset+1)))
	case len(records) == 1 && sqlerr.Is(err, sqlerr.OutOfMemory):
		return fmt.Errorf("partition %d, offset %d: %w", records[0].partition, records[0].offset, err)
	case err != nil && !mayPass(err):
		return halt(err.Error())
	}
	return err
}

// isOfRows reports whether other rows might have loaded: the error is of their values, of a constraint or of a limit.
// Too many bad rows fail with the state of the first, which may be any: a numeric NaN is "not supported".
func isOfRows(err error, tally supervision.Tally) bool {
	return err != nil && (isOfValues(err) || tally.Count > 0 && sqlerr.Is(err, tally.First[0].Err.State))
}

func isOfValues(err error) bool { return inClass(err, "22", "23", "54") }

// mayPass reports whether the same load could succeed later: after a conflict, a lack of resources, a fault, or a node's absence.
func mayPass(err error) bool { return inClass(err, "08", "40", "53", "55", "57", "58", "72", "XX") }

func inClass(err error, classes ...string) bool {
	return slices.Contains(classes, string(sqlerr.From(err).State[:2]))
}

// linePlace begins the context of an error in a row. A partition and an offset take its place.
var linePlace = regexp.MustCompile(`^line \d+`)

func describe(bad record, err *sqlerr.Error) string {
	return fmt.Sprintf("partition %d, offset %d%s: %s", bad.partition, bad.offset, linePlace.ReplaceAllString(err.Where, ""), err.Message)
}

func (l *loader) commit(records []record, maxFilterRatio float64) (tally supervision.Tally, _ error) {
	c := l.service.node.Catalog()
	if !c.Holds(l.job) {
		return tally, sqlerr.New(sqlerr.SerializationFailure, "the routine load has changed")
	}
	next := l.place.clone()
	for i, r := range records {
		if i+1 == len(records) || records[i+1].partition != r.partition {
			next.offsets[r.partition], next.Epochs[r.partition] = r.offset+1, r.epoch
		}
	}
	stream, err := json.Marshal(next)
	if err != nil {
		return tally, err
	}
	load := l.spec.Load
	load.Table, load.MaxFilterRatio = routine.TableOf(c, l.job), maxFilterRatio
	load.Advance = &catalog.Advance{Job: l.job.ID, Generation: l.job.Generation, Serial: l.serial, Offsets: next.offsets, Stream: string(stream)}
	l.session.Note("ROUTINE LOAD " + l.job.Name)
	e, err := l.session.Execute(&load, nil)
	if err != nil {
		return tally, l.refusal(load.Table.String(), err)
	}
	defer e.Close()
	if err = write(e, records); err == nil {
		_, err = e.Finish()
	}
	if tally = e.Tally(); err == nil {
		l.serial, l.place = l.serial+1, next
		l.count(records, tally)
	}
	return tally, err
}

// refusal judges the error of a load that has been given no record.
func (l *loader) refusal(table string, err error) error {
	c := l.service.node.Catalog()
	if c.Holds(l.job) && routine.TableOf(c, l.job).String() != table {
		return sqlerr.New(sqlerr.SerializationFailure, "the table was renamed")
	}
	if isOfValues(err) { // But it is of the options.
		return sqlerr.New(sqlerr.InvalidObjectDefinition, "%w", err)
	}
	return err
}

// write makes each record a line, counted from 1.
func write(e *supervision.Execution, records []record) error {
	var values [][]byte
	pieceBytes, sizeBytes := e.PieceBytes(), 0
	for i, r := range records {
		if r.isMarker {
			r.value = nil
		}
		// Rows far shorter than their table's take more memory than their bytes say.
		values, sizeBytes = append(values, r.value), sizeBytes+len(r.value)+1
		if sizeBytes < pieceBytes && i+1 < len(records) {
			continue
		}
		if block := format.Records(int64(i+2-len(values)), values); block.SizeBytes() > 0 {
			if err := e.WriteBlock(block); err != nil {
				return err
			}
		}
		values, sizeBytes = values[:0], 0
	}
	return nil
}

func (l *loader) count(records []record, tally supervision.Tally) {
	if l.errors = l.errors.with(tally); l.errors.good+l.errors.bad > windowBatches*l.spec.BatchRows {
		l.errors = errorWindow{}
	}
	if tally.Count > 0 {
		reject := slices.MaxFunc(tally.First, func(a, b format.Reject) int { return cmp.Compare(a.Line, b.Line) })
		l.report.remark("left out: %s", describe(records[reject.Line-1], reject.Err))
	}
	var valueBytes, tombstones int64
	for _, r := range records {
		if r.value == nil {
			tombstones++
		} else if !r.isMarker {
			valueBytes += int64(len(r.value))
		}
	}
	l.report.change(func(doing *activity.Job) {
		doing.LoadedRows += tally.Loaded
		doing.BadRows += tally.Count
		doing.UnselectedRows += tally.Unselected
		doing.Bytes += valueBytes
		doing.Tombstones += tombstones
		doing.Batches += min(int64(len(records)), 1)
	})
}
