package catalog

// Position is how far a job has loaded its stream. It commits with the rows, and so is no part of a Catalog. It never changes.
type Position struct {
	// Serial counts the commits that have moved it. Generation was the job's at the last of them.
	Serial, Generation uint64
	// Offsets has the next offset to read of each partition.
	Offsets map[int32]int64
	// Stream is the job's note of what the offsets are of.
	Stream string
}

// Advance moves a job's position, if neither that nor the job has changed since the rows were read.
type Advance struct {
	Job                ID
	Generation, Serial uint64
	// Offsets and Stream take the place of all that is stored.
	Offsets map[int32]int64
	Stream  string
}

// Position returns where it leaves its job.
func (a *Advance) Position() Position {
	return Position{Serial: a.Serial + 1, Generation: a.Generation, Offsets: a.Offsets, Stream: a.Stream}
}
