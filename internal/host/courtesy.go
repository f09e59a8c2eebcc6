package host

import "sync/atomic"

// courteousSteps is how many steps of the CPU pool give way after a relay has run.
const courteousSteps = 256

// courtesy has the CPU pool give up its cores between steps, while brief requests come. A thread that
// wakes for one would otherwise wait for a scan's time slice to end, which takes several milliseconds.
type courtesy struct{ stepsLeft atomic.Int32 }

// ask writes seldom, as every relay calls it.
func (c *courtesy) ask() {
	if c.stepsLeft.Load() < courteousSteps/2 {
		c.stepsLeft.Store(courteousSteps)
	}
}

func (c *courtesy) giveWay() {
	if c.stepsLeft.Load() > 0 {
		c.stepsLeft.Add(-1)
		yieldCore()
	}
}
