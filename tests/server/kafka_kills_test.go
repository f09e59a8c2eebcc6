//go:build long

package server_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func TestEveryKafkaRecordArrivesOnceThroughKills(t *testing.T) {
	const kills, partitions = 50, 3
	b, produced := startBroker(t, partitions), 0
	producing, stopProducing := context.WithCancel(t.Context())
	var producer sync.WaitGroup
	defer producer.Wait()
	defer stopProducing()
	produce := func() {
		for random := rand.New(rand.NewPCG(1, 1)); producing.Err() == nil; time.Sleep(2 * time.Millisecond) {
			// A burst makes a load of files, and the rest travel in their commit records.
			records := make([]*kgo.Record, 1+random.IntN(5)+2000*(random.IntN(150)/149))
			for i := range records {
				records[i] = &kgo.Record{Partition: random.Int32N(partitions), Value: fmt.Appendf(nil, "%d\t%080d", produced, produced)}
				produced++
			}
			if err := b.producer.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
				t.Error(err)
				return
			}
		}
	}

	random, round, seen, roundsWithRows := rand.New(rand.NewPCG(2, 2)), 0, 0, 0
	last := killRepeatedly(t, t.TempDir(), kills, func(p *harness.Process, kill func()) {
		conn := harness.Connect(t, p.PG)
		if round++; round == 1 {
			harness.Query(t, conn, "CREATE TABLE t (k INT, v TEXT) DUPLICATE KEY (k) DISTRIBUTED BY HASH (k) BUCKETS 3;"+
				`CREATE ROUTINE LOAD j ON t PROPERTIES ("max_batch_rows" = "1500")`+b.source())
			producer.Go(produce)
		}
		// The job loads its backlog as soon as the server is up, so a short wait ends within a load and a long one after it.
		time.Sleep(time.Duration(random.Int64N(int64(time.Millisecond) << random.IntN(10))))
		count := number(t, conn, "SELECT count(*) FROM t")
		kill()
		if count < seen {
			t.Errorf("%d rows were seen, and now there are %d", seen, count)
		} else if count > seen {
			seen, roundsWithRows = count, roundsWithRows+1
		}
	})
	stopProducing()
	producer.Wait()
	c := &consumer{t: t, conn: harness.Connect(t, last.PG)}
	c.await("SELECT count(DISTINCT k) FROM t", fmt.Sprint(produced))
	c.await("SELECT state, lag FROM sys.loads", "running 0")
	harness.Expect(t, c.conn, "SELECT count(*), min(k), max(k), bool_and(v::int = k) FROM t", fmt.Sprintf("%d 0 %d t", produced, produced-1))
	if t.Logf("%d records; %d rounds saw new rows", produced, roundsWithRows); roundsWithRows < kills/5 {
		t.Error("too few kills came while the job was loading")
	}
}
