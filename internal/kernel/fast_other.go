//go:build !amd64

package kernel

var useAVX2 = false

func matchRangeFast([]uint64, []int64, int64, uint64) int            { return 0 }
func matchBitmapFast([]uint64, []int64, []uint64, int64, uint64) int { return 0 }
func matchPackedFast([]uint64, []byte, int, int, uint64, uint64) int { return 0 }
func appendMaskFast([]int32, []uint64, int32) bool                   { return false }
func unpackFast([]int64, []byte, int, int64) int                     { return 0 }
func sumFast([]int64) (int64, int64, int)                            { return 0, 0, 0 }
func boundsFast(_ []int64, low, high int64) (int64, int64, int)      { return low, high, 0 }
func fillRunsFast([]int64, []int64, []int64, int) int                { return 0 }
func indexFast([]byte, []byte) (int, bool)                           { return 0, false }
