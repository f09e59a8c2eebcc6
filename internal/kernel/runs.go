package kernel

// Runs are values, each with the position at which it ends. The ends ascend, and all lie after the first position that is read.

// FillRuns stores in dst the values from position `first` on, and returns
// how many it stored: fewer if the runs end sooner. It may overwrite the rest of dst.
func FillRuns(dst, values, ends []int64, first int) (filled int) {
	run := fillRunsFast(dst, values, ends, first)
	if run > 0 {
		filled = int(ends[run-1]) - first
	}
	for ; run < len(ends) && filled < len(dst); run++ {
		part := dst[filled:min(int(ends[run])-first, len(dst))]
		Fill(part, values[run])
		filled += len(part)
	}
	return filled
}

// Fill sets all of dst to one value.
func Fill[T any](dst []T, value T) {
	// Past a few cache lines, copying what is filled beats storing one by one.
	head := dst[:min(len(dst), 32)]
	for i := range head {
		head[i] = value
	}
	for done := len(head); done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}
