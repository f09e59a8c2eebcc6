// Package meta makes commits durable, and stores the catalog and each tablet's rowsets and marks.
// It is a part of the engine and may change.
//
// The state is a set of keyed entries (entry.go). An append turns commits into one record of
// blind puts and deletes (batch.go) and syncs it to the Log: that is the commit point. Records
// stay in memory, where reads lay them over the KV, until a checkpoint writes them to it. As no
// operation depends on what it finds, replay repairs a checkpoint that was cut short anywhere.
//
// In a cluster the store is a replica (replica.go), and package replica keeps its log.
//
// Badger's iterators and its recovery pass over damage in silence. So every record carries
// a digest of all entries, which Open checks, and every read of a tablet checks that tablet's share.
package meta
