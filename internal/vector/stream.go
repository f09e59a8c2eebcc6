package vector

// Stream is rows that can be cut into pieces only from front to back, such as those of a text file. It is for one thread at a time.
type Stream interface {
	// Cut does about a millisecond of work, which may not yet yield a piece. It returns io.EOF at the end.
	Cut() (Piece, error)
	// Close leaves the pieces usable.
	Close()
}

// Piece is some rows of a Stream. Different pieces may be worked on side by side. Close may be called twice.
type Piece interface {
	Source
	// Prepare does what it can, in about a millisecond, to make Next quick. It is called once, before Next.
	Prepare()
	// SizeBytes estimates the most memory that the piece will hold. It never changes, and any thread may ask.
	SizeBytes() int64
}
