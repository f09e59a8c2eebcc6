// Package races has many connections change the same rows while their tablets are compacted.
// Most tests stage nothing, and check what must hold in whatever order the statements run.
package races
