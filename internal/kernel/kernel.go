// Package kernel holds the innermost loops over 64-bit integers and text.
//
// Each has a plain Go version, which defines it. Where the processor has AVX2,
// assembly does as many whole groups of values as lie safely within the
// slices, and the Go version does the rest.
package kernel

//go:generate go run -C gen . -out ../avx2_amd64.s -stubs ../avx2_amd64.go -pkg kernel

// Slack is the room that an output of row numbers needs past its last row,
// since rows are stored eight at a time.
const Slack = 8

// Path names the kernels in use: "avx2" or "go".
func Path() string {
	if useAVX2 {
		return "avx2"
	}
	return "go"
}

// oneIf compiles without a branch.
func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}
