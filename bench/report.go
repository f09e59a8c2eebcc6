package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"text/tabwriter"
)

// report is one table of figures, with a column for each engine.
type report struct {
	title      string
	contenders []contender
	lines      []line
}

type line struct {
	label   string
	figures []float64
	// isCount leaves out the ratios.
	isCount bool
}

func (r *report) add(label string, figures []float64) {
	r.lines = append(r.lines, line{label: label, figures: figures})
}

// addCounts adds figures of which some may be 0.
func (r *report) addCounts(label string, figures []float64) {
	r.lines = append(r.lines, line{label, figures, true})
}

// addRatio adds two times of a lone contender, and the first over the second.
func (r *report) addRatio(first, second string, firstMilliseconds, secondMilliseconds float64) {
	r.add(first+" (ms)", []float64{firstMilliseconds})
	r.add(second+" (ms)", []float64{secondMilliseconds})
	r.add("ratio", []float64{firstMilliseconds / secondMilliseconds})
}

// addEach adds a line with one figure of each contender's results.
func addEach[Results any](r *report, label string, all []Results, figure func(Results) float64) {
	figures := make([]float64, len(all))
	for i, results := range all {
		figures[i] = figure(results)
	}
	r.add(label, figures)
}

func megabytes(bytes int64) float64 { return float64(bytes) / 1e6 }

func (r *report) print(out io.Writer) error {
	model, _ := procField("/proc/cpuinfo", "model name") // arm64 has none
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', tabwriter.AlignRight)
	fmt.Fprintf(w, "%s\nCPU: %s, %d cores\n", r.title, cmp.Or(model, runtime.GOARCH), runtime.NumCPU())
	for _, c := range r.contenders {
		fmt.Fprintf(w, "%s: %s\n", c.name, c.about())
	}
	fmt.Fprint(w, "\n\t")
	for _, c := range r.contenders {
		fmt.Fprintf(w, "%s\t", c.name)
	}
	for _, peer := range r.contenders[1:] {
		fmt.Fprintf(w, "%s/%s\t", r.contenders[0].name, peer.name)
	}
	for _, l := range r.lines {
		fmt.Fprintf(w, "\n%s\t", l.label)
		for _, figure := range l.figures {
			fmt.Fprintf(w, "%.2f\t", figure)
		}
		for _, figure := range l.figures[1:] {
			if !l.isCount {
				fmt.Fprintf(w, "%.2f", l.figures[0]/figure)
			}
			fmt.Fprint(w, "\t")
		}
	}
	fmt.Fprintln(w)
	return w.Flush()
}
