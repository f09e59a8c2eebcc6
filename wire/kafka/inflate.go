package kafka

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// A producer's batch may decompress to an eighth of the memory.
	inflatedPerLimit = 8
	maxInflatedBytes = 1 << 30
	// The batches that wait for a poll stop decompressing once they have this share.
	waitingPerLimit = 16
)

// errDeferred is no failure: the client fetches that batch again after the next poll.
var errDeferred = errors.New("enough records are waiting")

// inflater bounds what all the batches of some fetches decompress to, where the client bounds only each one.
type inflater struct {
	each         kgo.Decompressor
	roomBytes    int64
	waitingBytes atomic.Int64
}

// newInflater takes the options of its client.
func newInflater(options []kgo.Opt, memoryBytes int64) (*inflater, error) {
	// Only a client gives out a decompressor that has a bound. This one never connects.
	bound := kgo.MaxDecompressBatchBytes(int(min(memoryBytes/inflatedPerLimit, maxInflatedBytes)))
	lender, err := kgo.NewClient(append(slices.Clone(options), bound)...)
	if err != nil {
		return nil, err
	}
	defer lender.Close()
	return &inflater{each: lender.OptValue(kgo.WithDecompressor).(kgo.Decompressor), roomBytes: memoryBytes / waitingPerLimit}, nil
}

// Decompress implements kgo.Decompressor.
func (i *inflater) Decompress(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if i.waitingBytes.Load() >= i.roomBytes {
		return nil, errDeferred
	}
	plain, err := i.each.Decompress(compressed, codec)
	i.waitingBytes.Add(int64(len(plain)))
	return plain, err
}

// polled says that no batch waits any longer.
func (i *inflater) polled() { i.waitingBytes.Store(0) }
