package meter

// Actor is a live actor, and a row of sys.actors.
type Actor struct {
	// Parent is a Path, and empty for the root.
	Path, Parent string
	// Kind is the name that it was spawned under, less any number.
	Kind string
	// Mailbox counts the messages that wait.
	Mailbox  int
	Restarts uint64
}
