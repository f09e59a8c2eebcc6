package web

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/troupe-db/troupe/internal/meter"
	"github.com/troupe-db/troupe/internal/sql/activity"
	"github.com/troupe-db/troupe/supervision"
)

// nodeCollector gives a node's own counts the names of Prometheus. Only the labels of subscriptions have values that a user chose.
type nodeCollector struct{ node *supervision.Node }

// Describe sends nothing, as no other collector has names that could clash with these.
func (nodeCollector) Describe(chan<- *prometheus.Desc) {}

func (c nodeCollector) Collect(out chan<- prometheus.Metric) {
	r, m := c.node.Read(), metrics(out)
	for kind := range r.ByKind {
		counts, name := &r.ByKind[kind], supervision.QueryKind(kind).String()
		for outcome, count := range counts.Outcomes {
			m.counter("queries_total", "Statements that have ended.", count, prometheus.Labels{"kind": name, "outcome": activity.QueryState(outcome).String()})
		}
		m.histogram("query_duration_seconds", "Time of statements, with their commits and their waits for the client.", &counts.Durations, prometheus.Labels{"kind": name})
	}
	m.gauge("queries_running", "Statements that have not ended.", r.RunningQueries, nil)
	m.gauge("connections", "Open sessions, by any way in.", r.Connections, nil)
	m.counter("rows_read_total", "Stored rows that scans and lookups have read.", r.RowsRead, nil)
	m.counter("rows_written_total", "Rows that successful statements have inserted, updated or deleted.", r.RowsWritten, nil)
	m.counter("commits_total", "Transactions that have changed something and committed.", r.Commits, nil)
	m.histogram("commit_sync_duration_seconds", "Time to write and sync a record of the log, which commits may share.", &r.Syncs, nil)
	m.gauge("commit_log_failing", "1 if the last write to the log failed or was refused, as on a full or broken disk.", r.LogFailing, nil)

	const loads = "COPY FROM statements and Stream Loads that have ended."
	m.counter("loads_total", loads, r.Loads.Succeeded, prometheus.Labels{"outcome": "done"})
	m.counter("loads_total", loads, r.Loads.Failed, prometheus.Labels{"outcome": "failed"})
	m.gauge("loads_running", "COPY FROM statements and Stream Loads that have not ended.", r.Loads.Running, nil)
	m.counter("load_bytes_total", "Input of the loads that have ended, once decompressed.", r.Loads.Bytes, nil)
	m.counter("load_filtered_rows_total", "Bad rows of the loads that have ended.", r.Loads.FilteredRows, nil)
	m.jobs(c.node.JobLoads())
	m.subscriptions(c.node)

	const compactions = "Merges that have ended, but for cancelled ones."
	m.counter("compactions_total", compactions, r.CompactionsDone, prometheus.Labels{"outcome": "done"})
	m.counter("compactions_total", compactions, r.CompactionsFailed, prometheus.Labels{"outcome": "failed"})
	m.counter("compaction_written_bytes_total", "Size of the files that successful merges have written.", r.CompactionBytes, nil)
	m.gauge("compaction_score", "The most sorted runs that wait for a merge in one tablet.", r.CompactionScore, nil)

	m.gauge("memory_used_bytes", "What queries, loads, tails and the cache hold of the memory limit.", r.MemoryBytes, nil)
	m.gauge("memory_limit_bytes", "The memory limit.", r.MemoryLimitBytes, nil)
	m.gauge("cache_bytes", "Size of the page cache.", r.CacheBytes, nil)
	m.counter("cache_hits_total", "Blocks that were found in the page cache.", r.CacheHits, nil)
	m.counter("cache_misses_total", "Blocks that were not in the page cache.", r.CacheMisses, nil)
	m.counter("disk_read_bytes_total", "What has been read from segment files.", r.ReadBytes, nil)
	m.gauge("disk_used_bytes", "Size of the stored rows and metadata.", r.DiskBytes, nil)
	if r.DiskFreeBytes >= 0 {
		m.gauge("disk_free_bytes", "Room left on the data folder's disk.", r.DiskFreeBytes, nil)
	}
	m.s3(c.node)
	m.gauge("tablets", "Tablets that have been written.", r.WrittenTablets, nil)
	m.gauge("actors", "Live actors.", r.Actors, nil)
	m.counter("actor_restarts_total", "Restarts of actors that have panicked.", r.Restarts, nil)
	m.cluster(c.node.ReadCluster())
}

// metrics takes those of one scrape.
type metrics chan<- prometheus.Metric

func (m metrics) jobs(jobs []activity.Load) {
	var lag int64
	byState := map[string]int64{}
	for _, job := range jobs {
		if byState[job.State]++; job.Lag != nil {
			lag += *job.Lag
		}
	}
	for _, state := range []string{"running", "need_schedule", "paused"} {
		m.gauge("routine_loads", "Kafka jobs that have not been stopped.", byState[state], prometheus.Labels{"state": state})
	}
	m.gauge("routine_load_lag_records", "Records that Kafka jobs have yet to read.", lag, nil)
}

func (m metrics) counter(name, help string, value int64, labels prometheus.Labels) {
	m <- prometheus.MustNewConstMetric(descOf(name, help, labels), prometheus.CounterValue, float64(value))
}

// flag has a gauge's value for each truth.
var flag = map[bool]int64{true: 1}

func (m metrics) gauge(name, help string, value int64, labels prometheus.Labels) {
	m.realGauge(name, help, float64(value), labels)
}

func (m metrics) realGauge(name, help string, value float64, labels prometheus.Labels) {
	m <- prometheus.MustNewConstMetric(descOf(name, help, labels), prometheus.GaugeValue, value)
}

func (m metrics) histogram(name, help string, h *meter.Histogram, labels prometheus.Labels) {
	buckets, count := make(map[float64]uint64, len(meter.Bounds)), uint64(0)
	for i, bound := range meter.Bounds {
		count += h.Counts[i]
		buckets[bound.Seconds()] = count
	}
	m <- prometheus.MustNewConstHistogram(descOf(name, help, labels), h.Count(), h.Sum.Seconds(), buckets)
}

func descOf(name, help string, labels prometheus.Labels) *prometheus.Desc {
	return prometheus.NewDesc("troupe_"+name, help, nil, labels)
}
