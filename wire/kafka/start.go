package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/routine"
)

// place is where a job stands in its topic. Its exported fields are stored, as JSON, in the Stream of its position.
type place struct {
	Topic   string
	TopicID string `json:",omitzero"`
	// Epochs has the leader's epoch of each partition's last record, by which a broker can tell that it has lost that.
	Epochs map[int32]int32 `json:",omitempty"`
	// offsets has the next of each partition.
	offsets map[int32]int64
}

func (p place) clone() place {
	next := place{Topic: p.Topic, TopicID: p.TopicID, Epochs: map[int32]int32{}, offsets: map[int32]int64{}}
	maps.Copy(next.Epochs, p.Epochs)
	maps.Copy(next.offsets, p.offsets)
	return next
}

// start finds an offset for each partition, and stores any that is new before a record is read.
func (l *loader) start(ctx context.Context, t *topic) (layout, error) {
	position := l.service.node.Position(l.job.ID)
	stored := place{offsets: position.Offsets}
	if position.Serial > 0 {
		if err := json.Unmarshal([]byte(position.Stream), &stored); err != nil {
			return layout{}, haltf("the stored position cannot be read: %v", err)
		}
	}
	is, err := t.describe(ctx)
	if err != nil {
		return is, err
	}
	isFirst := stored.Topic != t.name
	isRecreated := !isFirst && stored.TopicID != "" && is.id != "" && stored.TopicID != is.id
	if isFirst || isRecreated {
		stored = place{Topic: t.name}
	}
	l.serial, l.place = position.Serial, stored.clone()
	l.place.TopicID = cmp.Or(is.id, stored.TopicID)

	wanted := map[int32]routine.Offset{}
	for partition := range is.epochs {
		_, isKnown := stored.offsets[partition]
		switch given, isGiven := l.job.Pending(partition, position); {
		case isGiven:
			if wanted[partition], err = routine.ReadOffset(given, l.spec.Zone); err != nil {
				return is, halt(err.Error())
			}
		case isRecreated:
			return is, haltf(`topic "%s" has been deleted and created anew. To read it from its beginning, run %s`,
				t.name, l.moveSQL(is.partitions(), "OFFSET_BEGINNING"))
		case isFirst:
			wanted[partition] = l.spec.Default
		case !isKnown:
			wanted[partition] = routine.Offset{Number: routine.Beginning}
		}
	}
	for _, start := range l.job.Starts {
		if _, exists := is.epochs[start.Partition]; !exists && start.Generation > position.Generation {
			l.report.remark(`an offset was given for partition %d, which topic "%s" does not have`, start.Partition, t.name)
		}
	}
	if err := l.resolve(ctx, t, wanted); err != nil {
		return is, err
	}
	if err := l.checkRange(ctx, t, is); err != nil {
		return is, err
	}
	ends, _ := t.committedEnds(ctx, is) // The next survey tells of a failure.
	l.report.change(func(doing *activity.Job) { doing.Ends = ends })
	if len(wanted) > 0 || l.place.TopicID != stored.TopicID {
		err = l.load(nil)
	}
	return is, err
}

// resolve moves some partitions.
func (l *loader) resolve(ctx context.Context, t *topic, wanted map[int32]routine.Offset) error {
	edges, times := map[int32]int64{}, map[int32]int64{}
	for partition, offset := range wanted {
		switch delete(l.place.Epochs, partition); {
		case offset.IsExact():
			l.place.offsets[partition] = offset.Number
		case offset.Time.IsZero():
			edges[partition] = offset.Number
		default:
			edges[partition], times[partition] = routine.End, offset.Time.UnixMilli()
		}
	}
	// The ends come first, so that no record slips in between the two answers.
	found, err := t.offsets(ctx, committed, edges)
	if err != nil {
		return err
	}
	if !l.isAwaited() {
		// Records may have been produced since the statement returned. Only their times tell them from the earlier ones.
		for partition, offset := range wanted {
			if offset == (routine.Offset{Number: routine.End}) {
				times[partition] = cmp.Or(l.job.Changed, l.job.Created).UnixMilli()
			}
		}
	}
	timed, err := t.offsets(ctx, committed, times)
	for partition, offset := range timed {
		if offset >= 0 {
			found[partition] = offset
		}
	}
	maps.Copy(l.place.offsets, found)
	return err
}

// checkRange passes over a partition whose leader is away, unless all are. A fetch will tell of that one.
func (l *loader) checkRange(ctx context.Context, t *topic, is layout) error {
	firsts, err := t.offsets(ctx, uncommitted, is.each(routine.Beginning))
	if len(firsts) == 0 {
		return err
	}
	ends, _ := t.offsets(ctx, uncommitted, is.each(routine.End))
	var behind []int32
	for _, partition := range is.partitions() {
		next := l.place.offsets[partition]
		if end, isKnown := ends[partition]; isKnown && next > end {
			return l.truncated(partition, next, end)
		} else if next < firsts[partition] {
			behind = append(behind, partition)
		}
	}
	if len(behind) > 0 {
		return l.expired(behind, l.place.offsets[behind[0]], firsts[behind[0]])
	}
	return nil
}

// expired describes the first of some partitions whose next records the broker has deleted.
func (r *runner) expired(partitions []int32, next, first int64) halt {
	return haltf("partition %d, offset %d: the broker no longer has it, and now begins at offset %d. To go on without the lost records, run %s",
		partitions[0], next, first, r.moveSQL(partitions, "OFFSET_BEGINNING"))
}

func (r *runner) truncated(partition int32, next, end int64) halt {
	return haltf("partition %d, offset %d: the broker's log does not reach it, or has been cut back to offset %d. To go on from there, run %s",
		partition, next, end, r.moveSQL([]int32{partition}, fmt.Sprint(end)))
}

// moveSQL returns the statements that move some partitions to an offset.
func (r *runner) moveSQL(partitions []int32, offset string) string {
	return fmt.Sprintf(`ALTER ROUTINE LOAD FOR %s FROM KAFKA ("kafka_partitions" = "%s", "kafka_offsets" = "%s"); RESUME ROUTINE LOAD FOR %[1]s`,
		parse.QuoteName(r.job.Name), routine.ListOf(partitions), strings.Join(slices.Repeat([]string{offset}, len(partitions)), ","))
}
