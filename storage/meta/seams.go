package meta

// Log keeps numbered records durably. Trim may run beside the other calls, which come one at a time.
type Log interface {
	// Replay comes first. It visits the records after an index, in order, and makes them durable.
	// It drops a last record that is torn; any other gap is XX001. The visitor may keep a record.
	Replay(after uint64, visit func(index uint64, record []byte) error) error
	// Reserve makes room for the next Append; a failure harms nothing. On a disk that is
	// nearly full it gives 53100, and keeps what room it has for the urgent records that free space.
	Reserve(sizeBytes int, urgent bool) error
	// Append writes and syncs the next record. After a failure, a later Replay may or may not find it.
	Append(index uint64, record []byte) error
	// Trim lets the log forget the records up to an index.
	Trim(index uint64)
	// Shrink gives back the room of trimmed records. It reports whether it can give back more after one more record.
	Shrink() (more bool, err error)
	Close() error
	// Path returns what messages call the log.
	Path() string
}

// KV is an ordered key-value store. Scans may run beside each other and beside one Write.
type KV interface {
	// Scan visits the entries whose keys have a prefix, in order. An entry is valid during its visit.
	Scan(prefix []byte, visit func(Entry) error) error
	// Write stores entries durably, and deletes those with a nil Value.
	// A failure or a crash may leave any first part of them stored.
	Write(entries []Entry) error
	// Shrink gives back the room of deleted entries, if that is much beside the size of the others. No Write runs beside it.
	Shrink(liveBytes int64) error
	Close() error
	// Path returns what messages call the store.
	Path() string
}

// Entry is a key with its value, which is not empty.
type Entry struct{ Key, Value []byte }
