package web

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/troupe-db/troupe/storage/s3/s3client"
	"github.com/troupe-db/troupe/supervision"
)

// s3 gives nothing for a node that has never used it.
func (m metrics) s3(node *supervision.Node) {
	requests, cache, isUsed := node.S3()
	if !isUsed {
		return
	}
	for kind := range requests.ByKind {
		counts, labels := &requests.ByKind[kind], prometheus.Labels{"kind": s3client.Kind(kind).String()}
		m.counter("s3_requests_total", "Requests to S3, with retries and further pages.", counts.Requests.Load(), labels)
		m.counter("s3_bytes_total", "Size of the bodies of requests to S3 and of their answers.", counts.Bytes.Load(), labels)
	}
	m.counter("s3_failures_total", "Requests to S3 that got no answer, or one that asks for a retry.", requests.Failures.Load(), nil)
	m.gauge("s3_cache_bytes", "Size of the disk cache, with the files that wait for their upload.", cache.Bytes, nil)
	m.gauge("s3_cache_limit_bytes", "The limit of the disk cache.", cache.LimitBytes, nil)
	m.counter("s3_cache_hits_total", "Reads that the disk cache has served at once.", cache.Hits, nil)
	m.counter("s3_cache_misses_total", "Reads that have waited for S3.", cache.Misses, nil)
	m.counter("s3_cache_damaged_total", "Entries of the disk cache that were torn or damaged, and so dropped.", cache.Damaged, nil)
}
