package server_test

import (
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

func startBoth(t *testing.T, partitions int32) (*broker, *consumer) {
	t.Parallel()
	return startBroker(t, partitions), startConsumer(t)
}

func TestKafkaJobStartsAtTheEndAndFollowsItsCommands(t *testing.T) {
	b, c := startBoth(t, 2)
	// Neither end of the cut may go by the records' times.
	b.send(&kgo.Record{Value: []byte("0\tbefore"), Timestamp: time.Now().Add(time.Hour)})
	c.run("BEGIN; CREATE ROUTINE LOAD j ON t" + b.source() + "; COMMIT")
	b.send(&kgo.Record{Value: []byte("1\tafter"), Timestamp: time.Now().Add(-time.Hour)})
	b.produce(1, "2\ttwo\n3\trows\n", "")
	b.send(&kgo.Record{Partition: 1, Key: []byte("a tombstone")})
	c.awaitKeys("1 2 3")
	c.awaitShown("Progress", `{"0":"1","1":"2"}`)
	c.awaitShown("Statistic", `"tombstones":1`)
	c.await("SELECT kind, label, table_name, state, loaded_rows, lag, error FROM sys.loads", "routine j t running 3 0 NULL")
	c.await("SELECT user_name, application_name, state, sum(rows) FROM sys.queries WHERE query = 'ROUTINE LOAD j' GROUP BY 1, 2, 3", "troupe routine load j done 3")

	c.run("PAUSE ROUTINE LOAD FOR j")
	b.produce(0, "4\tskipped", "5\tkept")
	c.stop()
	c.start()
	c.awaitShown("State", "PAUSED")
	c.run(`ALTER ROUTINE LOAD FOR j FROM KAFKA ("kafka_partitions" = "0", "kafka_offsets" = "3"); RESUME ALL ROUTINE LOAD`)
	b.produce(1, "6\tthe other partition")
	c.awaitKeys("1 2 3 5 6")

	c.stop()
	b.produce(0, "7\twhile it was down")
	c.start()
	c.awaitKeys("1 2 3 5 6 7")

	c.run("STOP ROUTINE LOAD FOR j")
	b.produce(0, "8\tafter the end")
	c.await("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'routine load j'", "0")
	c.awaitKeys("1 2 3 5 6 7")
}

func TestKafkaClausesMapAndMerge(t *testing.T) {
	b, c := startBoth(t, 1)
	c.run(`CREATE TABLE positions (id INT, kmh FLOAT8) UNIQUE KEY (id) PROPERTIES ("function_column.sequence_type" = "int");
		CREATE ROUTINE LOAD troupe.j ON positions WITH MERGE
		COLUMNS TERMINATED BY "|", COLUMNS(id, knots, op, seq, kmh=knots*2), PRECEDING FILTER op <> "X",
		WHERE kmh < 90, PARTITION(positions), DELETE ON op='D', ORDER BY seq
		PROPERTIES ("max_batch_interval"="5", "max_batch_rows"="2")` + b.source())
	b.produce(0, "1|10|U|2", "1|11|U|1", "2|10|U|1", "3|50|U|1", "4|1|X|1", "2|0|D|2", "5|1|U|1")
	c.awaitShown("Progress", `"6"`)
	c.await("TABLE positions ORDER BY 1", "1 20", "5 2")
	c.awaitShown("Statistic", `"unselectedRows":2`)
}

func TestKafkaJobKeepsToItsPartitions(t *testing.T) {
	b, c := startBoth(t, 1)
	c.run(`CREATE TABLE tens (k INT) PARTITION BY RANGE(k) (FROM (0) TO (30) INTERVAL 10);
		CREATE ROUTINE LOAD j ON tens PARTITION(p_0_10, p_20_30) PROPERTIES ("max_error_number" = "2")` + b.source())
	b.produce(0, "1", "11", "31", "21")
	c.await("TABLE tens ORDER BY 1", "1", "21")
	c.awaitShown("Statistic", `"errorRows":2`)
}

func TestKafkaJSON(t *testing.T) {
	b, c := startBoth(t, 1)
	c.run(`CREATE TABLE seen (id INT PRIMARY KEY, at TIMESTAMPTZ);
		CREATE ROUTINE LOAD j ON seen COLUMNS(id, at) PROPERTIES ("format" = "json", "json_root" = "$.payload",
		"jsonpaths" = '["$.ship.id", "$.at"]', "timezone" = "+09:00")` + b.source())
	b.produce(0, `{"payload": {"ship": {"id": 1}, "at": "2026-01-01 00:00"}}`, "{\n\"payload\": {\"ship\": {\"id\": 1},\n\"at\": \"2026-01-01 09:00\"}}",
		`{"payload": {"ship":`, `{"payload": {"ship": {"id": 2}}}`)
	takeAdvice := c.awaitPause("partition 0, offset 2")
	c.await("TABLE seen", "1 2026-01-01 00:00:00+00")
	takeAdvice()
	c.await("TABLE seen ORDER BY 1", "1 2026-01-01 00:00:00+00", "2 NULL")
}

func TestKafkaJSONHasNoUseForTheOptionsOfCSV(t *testing.T) {
	b, c := startBoth(t, 1)
	notices := c.run(`CREATE ROUTINE LOAD j ON t COLUMNS TERMINATED BY ',' PROPERTIES ("format" = "json", "enclose" = "'")` + b.source())
	if strings.Count(notices, "no effect") != 2 || !strings.Contains(notices, "column_separator") || !strings.Contains(notices, "enclose") {
		t.Fatalf("CREATE said %q", notices)
	}
}

func TestKafkaBadRecordPausesAfterTheGoodOnes(t *testing.T) {
	b, c := startBoth(t, 2)
	b.produce(1, "1\ta", "2\tb", "three\tc", "4\td", "5", "6\tf", "x\tg", "8\th")
	c.run("CREATE ROUTINE LOAD j ON t" + b.fromBeginning())
	const reason = `partition 1, offset 2, column k: "three": invalid input syntax`
	c.awaitPause(reason)
	c.awaitKeys("1 2")
	c.run("RESUME ROUTINE LOAD FOR j")
	takeAdvice := c.awaitPause(reason)
	c.await("SELECT state, lag, error LIKE 'partition 1, offset 2%' FROM sys.loads", "paused 6 t")
	c.run(`ALTER ROUTINE LOAD FOR j PROPERTIES ("max_error_number" = "1")`)
	takeAdvice()
	c.awaitPause("partition 1, offset 6")
	c.awaitKeys("1 2 4 6")
	c.awaitShown("OtherMsg", "left out: partition 1, offset 4")

	c.run(`ALTER ROUTINE LOAD FOR j PROPERTIES ("max_error_number" = "100", "max_filter_ratio" = "0.3"); RESUME ROUTINE LOAD FOR j`)
	c.awaitPause("partition 1, offset 6")
	c.run(`ALTER ROUTINE LOAD FOR j PROPERTIES ("max_filter_ratio" = "0.5"); RESUME ROUTINE LOAD FOR j`)
	c.awaitKeys("1 2 4 6 8")
}

func TestKafkaValueThatIsNotSupportedIsABadRow(t *testing.T) {
	b, c := startBoth(t, 1)
	b.produce(0, "1\t1.5", "2\tNaN", "3\t2.5")
	c.run("DROP TABLE t; CREATE TABLE t (k INT, v NUMERIC(4,1)); CREATE ROUTINE LOAD j ON t" + b.fromBeginning())
	c.awaitPause(`partition 0, offset 1, column v: "NaN"`)
	c.awaitKeys("1")
	c.run(`ALTER ROUTINE LOAD FOR j PROPERTIES ("max_error_number" = "1"); RESUME ROUTINE LOAD FOR j`)
	c.awaitKeys("1 3")
}

func TestKafkaRecordsDecompressAFewAtATime(t *testing.T) {
	b, c := startBoth(t, 3)
	b.producer = b.client(kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(16<<20))
	// One fetch brings them all, and two fill the job's share of the memory.
	const each = 5
	padding := strings.Repeat("x", 2<<20)
	for k := range int32(3 * each) {
		b.produce(k%3, fmt.Sprintf("%d\t%s", k, padding))
	}
	b.produce(0, "99\t"+strings.Repeat(padding, 5))
	b.produce(0, "100\ta")
	var hasReturned atomic.Bool
	b.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		for _, topic := range request.(*kmsg.FetchRequest).Topics {
			for _, p := range topic.Partitions {
				if p.FetchOffset > 0 && p.FetchOffset < each {
					hasReturned.Store(true)
				}
			}
		}
		return nil, nil, false
	})
	c.run("CREATE ROUTINE LOAD j ON t COLUMNS(k, padding)" + b.fromBeginning())
	c.awaitPause("partition 0, offset 5: the records there decompress to more than")()
	c.awaitKeys("0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 100")
	if !hasReturned.Load() {
		t.Error("the job decompressed whole partitions at once")
	}
}

func TestKafkaBacklogIsLoadedInLargeBatches(t *testing.T) {
	b, c := startBoth(t, 3)
	const each = 20_000
	for partition := range int32(3) {
		values := make([]string, each)
		for i := range values {
			values[i] = fmt.Sprintf("%d\t%060d", int(partition)*each+i, i)
		}
		b.produce(partition, values...)
	}
	c.run("ALTER TABLE t ADD CHECK (k <> 31234); CREATE ROUTINE LOAD j ON t" + b.fromBeginning())
	takeAdvice := c.awaitPause("partition 1, offset 11234")
	c.await("SELECT count(*), max(k) FROM t WHERE k / 20000 = 1", "11234 31233")
	takeAdvice()
	c.await("SELECT count(*), count(DISTINCT k) FROM t", "59999 59999")
	c.await("SELECT max(version) < 100 FROM sys.tablets", "t")
}

func TestKafkaReadsOnlyCommittedRecords(t *testing.T) {
	b, c := startBoth(t, 1)
	c.run("CREATE ROUTINE LOAD j ON t" + b.source())
	b.producer = b.client(kgo.TransactionalID("producer"))
	for i, outcome := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort, kgo.TryCommit, kgo.TryAbort} {
		harness.Check(t, b.producer.BeginTransaction())
		b.produce(0, fmt.Sprintf("%d\ta", i))
		harness.Check(t, b.producer.EndTransaction(t.Context(), outcome))
	}
	c.awaitShown("Progress", `{"0":"7"}`)
	c.awaitShown("Lag", `{"0":0}`)
	c.awaitKeys("0 2")
}

func TestKafkaStartsAtOffsetsAndTimes(t *testing.T) {
	b, c := startBoth(t, 5)
	noon := time.Date(2026, 5, 22, 12, 0, 0, 0, time.UTC)
	for partition := range int32(5) {
		for i := range 3 {
			b.send(&kgo.Record{Partition: partition, Value: fmt.Appendf(nil, "%d%d\ta", partition+1, i), Timestamp: noon.Add(time.Duration(i) * time.Hour)})
		}
	}
	c.run("SET TIME ZONE 'Asia/Seoul'; CREATE ROUTINE LOAD j ON t" +
		b.source("kafka_partitions", "0, 1, 2, 3", "kafka_offsets", "2, offset_beginning, 2026-05-22 21:30:00, 2026-05-23 12:00:00"))
	c.awaitKeys("12 20 21 22 31 32")
	c.awaitShown("Progress", `{"0":"2","1":"2","2":"2","3":"2"}`)

	harness.Check(t, b.CreateTopic("other", 1, nil))
	b.send(&kgo.Record{Topic: "other", Value: []byte("99\ta")})
	c.run(`PAUSE ROUTINE LOAD FOR j; ALTER ROUTINE LOAD FOR j FROM KAFKA ("kafka_topic" = "other", "kafka_partitions" = "",
		"property.kafka_default_offsets" = "OFFSET_BEGINNING"); RESUME ROUTINE LOAD FOR j`)
	c.awaitKeys("12 20 21 22 31 32 99")
	c.awaitShown("Progress", `{"0":"0"}`)
}

func TestKafkaNewPartitionsStartAtTheirBeginning(t *testing.T) {
	b, c := startBoth(t, 1)
	c.run("CREATE ROUTINE LOAD j ON t" + b.source())
	grow := func(count int32) {
		request := kmsg.NewPtrCreatePartitionsRequest()
		request.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: "events", Count: count}}
		_, err := request.RequestWith(t.Context(), b.producer)
		harness.Check(t, err)
		b.producer = b.client()
		b.produce(count-1, fmt.Sprintf("%d\ta", count))
	}
	grow(2)
	c.awaitKeys("2")
	c.stop()
	grow(3)
	c.start()
	c.awaitKeys("2 3")
}

func TestKafkaJobOutlastsAnOutage(t *testing.T) {
	b, c := startBoth(t, 2)
	b.send(&kgo.Record{Value: []byte("0\tbefore"), Timestamp: time.Now().Add(-time.Second)})
	b.setDown(true)
	if warning := c.run("CREATE ROUTINE LOAD j ON t" + b.source()); !strings.Contains(warning, `"j" is not running: cannot use the brokers`) {
		t.Fatalf("CREATE said %q", warning)
	}
	c.stop()
	b.setDown(false)
	b.produce(0, "1\tbefore the job could ask for the end")
	c.start()
	c.awaitKeys("1")

	b.setDown(true)
	c.awaitShown("State", "NEED_SCHEDULE")
	c.awaitShown("ReasonOfStateChanged", "cannot")
	b.setDown(false)
	b.produce(0, "2\ta")
	b.ShufflePartitionLeaders()
	b.produce(0, "3\ta")
	c.awaitKeys("1 2 3")
	c.run("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'routine load j'")
	b.produce(1, "4\ta")
	c.awaitKeys("1 2 3 4")
	c.await("SELECT state, error FROM sys.loads", "running NULL")
}

func TestKafkaJobWarnsOfSilentBrokers(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	defer silent.Close()
	c := startConsumer(t)
	c.stop()
	c.patience = 20 * time.Millisecond
	c.start()
	create := fmt.Sprintf(`CREATE ROUTINE LOAD j ON t FROM KAFKA ("kafka_broker_list" = "%s", "kafka_topic" = "events")`, silent.Addr())
	if warning := c.run(create); !strings.Contains(warning, `"j" is not running: the brokers have not answered yet`) {
		t.Fatalf("CREATE said %q", warning)
	}
}

func TestKafkaJobFollowsItsDatabase(t *testing.T) {
	b, c := startBoth(t, 1)
	c.run("CREATE DATABASE first")
	c.run("CREATE TABLE first.t (k INT, v TEXT); CREATE ROUTINE LOAD first.j ON t" + b.source())
	c.run("ALTER DATABASE first RENAME TO second")
	b.produce(0, "1\ta")
	c.await("TABLE second.t", "1 a")
	c.run("ALTER TABLE second.t ADD PRIMARY KEY (k)")
	b.produce(0, "1\tb")
	c.await("TABLE second.t", "1 b")
	for _, change := range []string{"RENAME v TO w", "MODIFY COLUMN w TEXT FIRST"} {
		if warning := c.run("ALTER TABLE second.t " + change); !strings.Contains(warning, `"j" does not follow`) {
			t.Errorf("%s said %q", change, warning)
		}
	}
	c.run("ALTER TABLE second.t ALTER w TYPE BYTEA USING w::bytea")
	b.produce(0, "c\t2")
	c.await("SELECT * FROM second.t ORDER BY k", `\x62 1`, `\x63 2`)
	c.run("DROP DATABASE second")
	c.await("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'routine load j'", "0")
}

func TestKafkaLostRecordsPauseTheJob(t *testing.T) {
	b, c := startBoth(t, 1)
	c.run("CREATE ROUTINE LOAD j ON t" + b.source())
	b.produce(0, "1\ta")
	c.awaitKeys("1")

	c.stop()
	b.produce(0, "2\texpires", "3\ta")
	harness.Check(t, b.DeleteRecords("events", 0, 2))
	c.start()
	c.awaitPause("partition 0, offset 1: the broker no longer has it, and now begins at offset 2")()
	c.awaitKeys("1 3")

	c.run(`PAUSE ROUTINE LOAD FOR j; ALTER ROUTINE LOAD FOR j FROM KAFKA ("kafka_partitions" = "0", "kafka_offsets" = "9")`)
	if warning := c.run("RESUME ROUTINE LOAD FOR j"); !strings.Contains(warning, "offset 9: the broker's log does not reach it") {
		t.Fatalf("RESUME said %q", warning)
	}
	c.awaitPause("offset 9")()

	// The new topic is as long as the old one, so only its id tells.
	c.stop()
	harness.Check(t, b.DeleteTopic("events"))
	c.start()
	c.awaitShown("ReasonOfStateChanged", `topic "events" does not exist`)
	c.stop()
	harness.Check(t, b.CreateTopic("events", 1, nil))
	b.producer = b.client()
	b.produce(0, "4\ta", "5\ta", "6\ta", "7\ta")
	c.start()
	c.awaitPause(`topic "events" has been deleted and created anew`)()
	c.awaitKeys("1 3 4 5 6 7")

	// A new leader says that it had only three of those four records, and has since taken others.
	c.stop()
	harness.Check(t, b.MoveTopicPartition("events", 0, 1-b.LeaderFor("events", 0)))
	b.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		response.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{Topic: "events", Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: 3}}}}
		return response, nil, true
	})
	c.start()
	c.awaitPause("partition 0, offset 4: the broker's log does not reach it, or has been cut back to offset 3")
}

func TestKafkaJobFollowsItsTableAndOwner(t *testing.T) {
	b, c := startBoth(t, 1)
	c.run("CREATE ROLE feeder SUPERUSER; ALTER ROLE feeder SET default_transaction_read_only = on; SET ROLE feeder;" +
		"CREATE ROUTINE LOAD j ON t" + b.source() + "; RESET ROLE")
	b.produce(0, "1\ta")
	c.awaitKeys("1")
	c.run("TRUNCATE t; ALTER TABLE t RENAME TO renamed; CREATE TABLE t (k INT, v TEXT)")
	b.produce(0, "2\ta")
	c.await("TABLE renamed", "2 a")

	c.run("ALTER ROLE feeder NOSUPERUSER")
	b.produce(0, "3\ta")
	c.awaitPause("permission denied for table renamed")
	c.run("GRANT INSERT ON renamed TO feeder; RESUME ROUTINE LOAD FOR j")
	c.await("TABLE renamed ORDER BY 1", "2 a", "3 a")

	c.run("DROP TABLE renamed")
	c.awaitShown("State", "CANCELLED")
	c.await("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'routine load j'", "0")
	c.await("TABLE t")
}
