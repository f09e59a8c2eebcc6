package types

import "time"

// Clock is what the meaning of times and of objects' names depends on in one statement. The zero Clock is in UTC.
type Clock struct {
	// Zone is the connection's time zone, or nil for UTC.
	Zone *time.Location
	// Now is when the statement began. Without it, text such as 'today' is refused.
	Now time.Time
	// Names is nil outside a statement, and on any node but its connection's.
	Names Names `pack:"-"`
}
