//go:build !unix

package peer

// hasHungUp cannot tell here, so a statement runs on until it has something to send.
func hasHungUp(uintptr) bool { return false }
