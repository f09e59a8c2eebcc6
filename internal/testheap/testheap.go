// Package testheap makes a test binary that imports it collect garbage seldom.
// Little lives in most tests, so at the usual pace collecting would take much of their time.
package testheap

import "runtime/debug"

func init() {
	debug.SetGCPercent(800)
	debug.SetMemoryLimit(1536 << 20) // A few do hold hundreds of megabytes, and would get nine times that.
}
