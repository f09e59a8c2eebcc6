package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/troupe-db/troupe/internal/memory"
)

const (
	// A batch stays in memory until it has committed, so that it can be loaded again in parts. A job holds two.
	batchesPerLimit = 32
	maxBatchBytes   = 128 << 20
	// recordBytes is what a record takes beside its key, value and headers.
	recordBytes = 64
)

// record is what a job needs of one. A tombstone has no value, and neither has the marker that ends a transaction.
type record struct {
	partition, epoch int32
	offset           int64
	value            []byte
	isMarker         bool
}

type batch struct {
	records []record
	account *memory.Account
}

// reader gathers records into batches, and refuses any that do not follow on from those before.
type reader struct {
	*runner
	topic    *topic
	budget   *memory.Budget
	topicID  string
	progress map[int32]*progress
	// fetched have not joined a batch yet.
	fetched []*kgo.Record
}

type progress struct {
	next, end  int64
	hasFetched bool
}

func (r *runner) newReader(t *topic, from place, is layout, budget *memory.Budget) *reader {
	reader := &reader{runner: r, topic: t, budget: budget, topicID: is.id, progress: map[int32]*progress{}}
	offsets := map[int32]kgo.Offset{}
	for partition, leaderEpoch := range is.epochs {
		offsets[partition] = kgo.NoResetOffset().At(from.offsets[partition])
		// Under another leader, the client first asks whether the log still holds the last record that was read.
		if epoch, hasRead := from.Epochs[partition]; hasRead && epoch < leaderEpoch {
			offsets[partition] = offsets[partition].WithEpoch(epoch)
		}
		reader.progress[partition] = &progress{next: from.offsets[partition]}
	}
	t.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{t.name: offsets})
	return reader
}

// read hands batches over until it fails, the records before the failure too. Their receiver closes their accounts.
func (r *reader) read(ctx context.Context, batches chan<- *batch) error {
	for due := time.Now(); ; due = time.Now().Add(r.service.timing.Pace) {
		b := &batch{account: r.budget.NewAccount()}
		err := r.gather(ctx, b, due)
		if len(b.records) > 0 && ctx.Err() == nil {
			batches <- b
		} else {
			b.account.Close()
		}
		if err != nil {
			return err
		}
	}
}

// gather waits for a record, and then takes more until a limit is reached or, from a due time on, the brokers have none.
func (r *reader) gather(ctx context.Context, b *batch, due time.Time) error {
	for len(r.fetched) == 0 {
		if err := r.fetch(ctx); err != nil {
			return err
		}
	}
	latest := time.Now().Add(r.spec.BatchInterval)
	roomBytes := min(r.budget.Limit()/batchesPerLimit, maxBatchBytes)
	for valueBytes := int64(0); len(r.fetched) > 0; {
		var heldBytes int64
		isFull := false
		for ; len(r.fetched) > 0 && !isFull; r.fetched = r.fetched[1:] {
			next := r.fetched[0]
			b.records = append(b.records, record{next.Partition, next.LeaderEpoch, next.Offset, next.Value, next.Attrs.IsControl()})
			valueBytes, heldBytes = valueBytes+int64(len(next.Value)), heldBytes+sizeOf(next)
			isFull = int64(len(b.records)) >= r.spec.BatchRows || valueBytes >= r.spec.BatchBytes || heldBytes >= roomBytes
		}
		if roomBytes -= heldBytes; !b.account.Charge(heldBytes) || isFull {
			return nil
		}
		wait := time.Until(due)
		if r.isBehind() {
			wait = r.service.timing.Pace
		}
		if wait = min(wait, time.Until(latest)); wait <= 0 {
			return nil
		}
		waiting, cancel := context.WithTimeout(ctx, wait)
		err := r.fetch(waiting)
		if cancel(); err != nil && err != context.DeadlineExceeded {
			return err
		}
	}
	return nil
}

func sizeOf(r *kgo.Record) int64 {
	sizeBytes := recordBytes + len(r.Key) + len(r.Value)
	for _, header := range r.Headers {
		sizeBytes += len(header.Key) + len(header.Value)
	}
	return int64(sizeBytes)
}

func (r *reader) isBehind() bool {
	for _, p := range r.progress {
		if p.next < p.end {
			return true
		}
	}
	return false
}

// fetch waits for more records.
func (r *reader) fetch(ctx context.Context) error {
	fetches := r.topic.client.PollFetches(ctx)
	r.topic.inflater.polled()
	for _, failure := range fetches.Errors() {
		if !errors.Is(failure.Err, errDeferred) {
			return r.failure(failure)
		}
	}
	r.fetched = make([]*kgo.Record, 0, fetches.NumRecords())
	ends := map[int32]int64{}
	for _, fetch := range fetches {
		for _, t := range fetch.Topics {
			if id := idText(t.TopicID); id != "" && id != r.topicID {
				return errStale
			}
			for _, part := range t.Partitions {
				if err := r.follow(part); err != nil {
					return err
				}
				r.fetched, ends[part.Partition] = append(r.fetched, part.Records...), part.LastStableOffset
			}
		}
	}
	r.report.noteEnds(ends)
	return nil
}

// follow does not rely on the client alone, which silently moves an offset that is out of range when it starts on a partition.
func (r *reader) follow(part kgo.FetchPartition) error {
	p := r.progress[part.Partition]
	if p.end = part.LastStableOffset; len(part.Records) == 0 {
		return nil
	}
	switch first := part.Records[0].Offset; {
	case first < p.next:
		return r.truncated(part.Partition, p.next, first)
	case !p.hasFetched && first > p.next && part.LogStartOffset > p.next:
		return r.expired([]int32{part.Partition}, p.next, part.LogStartOffset)
	}
	p.next, p.hasFetched = part.Records[len(part.Records)-1].Offset+1, true
	return nil
}

func (r *reader) failure(f kgo.FetchError) error {
	if loss, is := errors.AsType[*kgo.ErrDataLoss](f.Err); is {
		return r.truncated(f.Partition, loss.ConsumedTo, loss.ResetTo)
	}
	if large, is := errors.AsType[*kgo.ErrDecompressTooLarge](f.Err); is {
		return haltf("partition %d, offset %d: the records there decompress to more than an eighth of the server's memory, or 1 GiB. To go on without them, run %s",
			f.Partition, large.Offset, r.moveSQL([]int32{f.Partition}, fmt.Sprint(large.NextOffset)))
	}
	if r.progress[f.Partition] == nil {
		return f.Err
	}
	// If the offset is out of range or the topic is another, the next attempt finds out.
	return fmt.Errorf("cannot read partition %d, offset %d: %w", f.Partition, r.progress[f.Partition].next, f.Err)
}
