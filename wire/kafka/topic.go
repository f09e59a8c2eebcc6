package kafka

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/troupe-db/troupe/internal/sql/routine"
)

// topic asks the brokers about the partitions that a job reads.
type topic struct {
	client   *kgo.Client
	inflater *inflater
	name     string
	// only is nil for all.
	only []int32
}

// layout is a topic at one time.
type layout struct {
	// id is empty before Kafka 2.8.
	id string
	// epochs has the leader's of each partition that the job reads, or -1 before Kafka 2.1.
	epochs map[int32]int32
}

func (l layout) partitions() []int32 { return slices.Sorted(maps.Keys(l.epochs)) }

// each gives all the partitions one value.
func (l layout) each(value int64) map[int32]int64 {
	values := map[int32]int64{}
	for partition := range l.epochs {
		values[partition] = value
	}
	return values
}

func idText(id [16]byte) string {
	if id == [16]byte{} {
		return ""
	}
	return hex.EncodeToString(id[:])
}

func (t *topic) describe(ctx context.Context) (layout, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &t.name}}
	response, err := request.RequestWith(ctx, t.client)
	if err == io.EOF {
		err = errors.New("they hang up, as some do when a login fails")
	}
	if err != nil {
		return layout{}, fmt.Errorf("cannot use the brokers: %w", err)
	}
	l := layout{epochs: map[int32]int32{}}
	for _, described := range response.Topics {
		l.id, err = idText(described.TopicID), kerr.ErrorForCode(described.ErrorCode)
		for _, p := range described.Partitions {
			if t.only == nil || slices.Contains(t.only, p.Partition) {
				l.epochs[p.Partition] = p.LeaderEpoch
			}
		}
	}
	switch {
	case err != nil && err != kerr.UnknownTopicOrPartition:
		return l, fmt.Errorf(`cannot read topic "%s": %w`, t.name, err)
	case err != nil || t.only == nil && len(l.epochs) == 0:
		return l, fmt.Errorf(`topic "%s" does not exist`, t.name)
	}
	for _, partition := range t.only {
		if _, exists := l.epochs[partition]; !exists {
			return l, fmt.Errorf(`topic "%s" has no partition %d`, t.name, partition)
		}
	}
	return l, nil
}

// The isolation levels of a request.
const (
	uncommitted = 0
	committed   = 1
)

// committedEnds returns where each partition's first open transaction begins, or else its end.
func (t *topic) committedEnds(ctx context.Context, l layout) (map[int32]int64, error) {
	return t.offsets(ctx, committed, l.each(routine.End))
}

// offsets finds, for each partition, that of routine.Beginning, of routine.End or of a time in
// milliseconds. A time after the last record's gives -1. With an error come those that were found.
func (t *topic) offsets(ctx context.Context, isolation int8, of map[int32]int64) (found map[int32]int64, err error) {
	if found = map[int32]int64{}; len(of) == 0 {
		return found, nil
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel, request.Topics = isolation, []kmsg.ListOffsetsRequestTopic{{Topic: t.name}}
	for partition, timestamp := range of {
		wanted := kmsg.NewListOffsetsRequestTopicPartition()
		wanted.Partition, wanted.Timestamp = partition, timestamp
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, wanted)
	}
	for _, shard := range t.client.RequestSharded(ctx, request) {
		if shard.Err != nil {
			err = shard.Err
			continue
		}
		for _, answer := range shard.Resp.(*kmsg.ListOffsetsResponse).Topics {
			for _, p := range answer.Partitions {
				if p.ErrorCode != 0 {
					err = kerr.ErrorForCode(p.ErrorCode)
				} else {
					found[p.Partition] = p.Offset
				}
			}
		}
	}
	for _, partition := range slices.Sorted(maps.Keys(of)) {
		if _, isFound := found[partition]; !isFound {
			return found, fmt.Errorf("cannot reach the leader of partition %d: %w", partition, cmp.Or[error](err, kerr.LeaderNotAvailable))
		}
	}
	return found, nil
}
