package catalog

import (
	"fmt"
	"slices"
	"time"

	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/internal/types/zone"
)

// schedule applies a rule to a table at one moment. It counts on the wall clock of the rule's zone,
// whose readings it holds as times in UTC, so that a day is the next one whether it has 23 hours or 25.
type schedule struct {
	Rule
	table   *Table
	zone    *time.Location
	offsets types.Offsets
	now     time.Time
}

func (t *Table) scheduleAt(now time.Time) *schedule {
	location := zone.Named(t.Rotation.Zone)
	return &schedule{t.Rotation.Rule(), t, location, types.Clock{Zone: location}.Offsets(), now}
}

func (s *schedule) wall(at time.Time) time.Time {
	_, east := at.In(s.zone).Zone()
	return at.UTC().Add(time.Duration(east) * time.Second)
}

// begins returns the start of the unit that is so many after that of a moment.
func (s *schedule) begins(at time.Time, offset int64) time.Time {
	wall := s.wall(at)
	year, month, day := wall.Date()
	hour, n := 0, int(offset)
	switch s.Unit {
	case "HOUR":
		hour = wall.Hour() + n
	case "DAY":
		day += n
	case "WEEK":
		day += 7*n - (int(wall.Weekday())+7-int(s.FirstWeekday))%7
	case "MONTH":
		if day < int(s.FirstMonthday) {
			n--
		}
		month, day = month+time.Month(n), int(s.FirstMonthday)
	default:
		year, month, day = year+n, time.January, 1
	}
	return time.Date(year, month, day, hour, 0, 0, 0, time.UTC)
}

// key returns the value that the partition column has when the wall clock shows a time.
func (s *schedule) key(wall time.Time) PartitionKey {
	n := types.TimestampOf(wall)
	switch s.table.PartitionType(0).Kind {
	case types.Date:
		n = types.FloorDiv(n, types.MicrosPerDay)
	case types.TimestampTZ:
		n = s.offsets.UTC(n)
	}
	return PartitionKey{DatumOf(types.IntValue(n))}
}

// present returns the value of the partition column now. The wall clock would not do for an hour that comes twice.
func (s *schedule) present() PartitionKey {
	if s.table.PartitionType(0).Kind == types.TimestampTZ {
		return PartitionKey{DatumOf(types.IntValue(types.TimestampOf(s.now.UTC())))}
	}
	return s.key(s.wall(s.now))
}

// name follows Doris, whose weeks are numbered from the Sunday on or before 1 January.
func (s *schedule) name(begins time.Time) string {
	if s.Unit == "WEEK" {
		newYear := begins.AddDate(0, 0, 1-begins.YearDay())
		return fmt.Sprintf("%s%d_%02d", s.Prefix, begins.Year(), (begins.YearDay()-1+int(newYear.Weekday()))/7+1)
	}
	return s.Prefix + begins.Format(map[string]string{"HOUR": "2006010215", "DAY": "20060102", "MONTH": "200601", "YEAR": "2006"}[s.Unit])
}

// earliest returns the offset of the first unit to make. It goes back for those that were missed while nothing ran.
func (s *schedule) earliest() int64 {
	first, missed := s.first(), s.begins(s.table.Rotation.Turned, s.End+1)
	if s.key(s.begins(s.now, first)).Compare(s.present()) > 0 {
		first--
	}
	for first > max(s.Start, s.End-maxDynamicPartitions) && s.begins(s.now, first).After(missed) {
		first--
	}
	return first
}

// due returns the partitions that the table lacks, and why the first of those that cannot be made cannot.
func (s *schedule) due() (added []Partition, failure error) {
	t := s.table
	if !s.Enabled {
		return nil, nil
	}
	for offset := s.earliest(); offset <= s.End; offset++ {
		begins := s.begins(s.now, offset)
		p := Partition{Name: s.name(begins), Buckets: s.Buckets, Low: s.key(begins), High: s.key(s.begins(s.now, offset+1))}
		var clash error
		switch at := t.firstEndingAfter(p.Low); {
		case p.Low.Compare(p.High) >= 0: // The clocks skip this hour.
		case s.covers(at, &p):
		case at < len(t.Partitions) && t.Partitions[at].Low.Compare(p.High) < 0:
			clash = t.overlap(&p, &t.Partitions[at], slices.MaxFunc([]PartitionKey{p.Low, t.Partitions[at].Low}, PartitionKey.Compare))
		case t.hasPartition(p.Name):
			clash = t.DuplicatePartition(p.Name)
		default:
			added = append(added, p)
		}
		if failure == nil {
			failure = clash
		}
	}
	return added, failure
}

// covers reports whether the partitions from a position on have a place for every row of p.
func (s *schedule) covers(at int, p *Partition) bool {
	for reached := p.Low; at < len(s.table.Partitions) && s.table.Partitions[at].Low.Compare(reached) <= 0; at++ {
		if reached = s.table.Partitions[at].High; reached.Compare(p.High) >= 0 {
			return true
		}
	}
	return false
}

// expired returns the partitions that the rule no longer keeps.
func (s *schedule) expired() []Partition {
	t := s.table
	if s.Count > 0 {
		return slices.Clone(t.Partitions[:max(t.firstEndingAfter(s.present())-int(s.Count), 0)])
	}
	oldest := s.begins(s.now, s.Start)
	if !s.Enabled || oldest.Year() < 1 || s.Start == KeepsAll {
		return nil
	}
	past := t.Partitions[:t.firstEndingAfter(s.key(oldest))]
	return slices.DeleteFunc(slices.Clone(past), func(p Partition) bool {
		return slices.ContainsFunc(s.reserved, func(kept period) bool {
			return p.Low.Compare(s.key(kept.last)) <= 0 && p.High.Compare(s.key(kept.first)) > 0
		})
	})
}
