//go:build !unix

package logical

func (s *socket) setLowWater(int) {}
