//go:build unix

package server_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

const (
	// Of a soak's periods, the first are its warm-up. The next few are compared with as many at the end.
	soakPeriods, warmPeriods, comparedPeriods = 10, 2, 3
	// sampleEvery is out of step with every chore.
	sampleEvery = 1130 * time.Millisecond
)

// gauge is something that must not grow. Its floor may rise by a share and by slack, which are its noise.
type gauge struct {
	name         string
	share, slack float64
}

// The I/O pool keeps a goroutine for each job that it has ever run at once, up to 32.
var gauges = [...]gauge{
	{"heap MB", 0.10, 0}, {"RSS MB", 0.10, 0}, {"goroutines", 0, 10}, {"open files", 0.10, 4}, {"data MB", 0.15, 0}, {"backup MB", 0.15, 0},
}

type sample [len(gauges)]float64

// watch samples the server until ctx ends, and prints the floors of each period.
func (s *soak) watch(ctx context.Context, t *testing.T, dataDir, backupDir string) (periods [soakPeriods][]sample) {
	heading := fmt.Sprintf("%8s%12s%12s", "until", "commits/s", "cores")
	for _, g := range gauges {
		heading += fmt.Sprintf("%12s", g.name)
	}
	t.Log(heading)
	began, length := time.Now(), *soakDuration/soakPeriods
	commits := func() (total int) {
		for _, revision := range s.orders.acknowledged() {
			total += revision
		}
		return total
	}
	for i := 0; i < soakPeriods && !t.Failed(); i++ {
		until, commitsBefore, cpuBefore := time.Duration(i+1)*length, commits(), s.metrics(t)("process_cpu_seconds_total")
		for len(periods[i]) == 0 || time.Since(began) < until && ctx.Err() == nil {
			time.Sleep(min(sampleEvery, until-time.Since(began)))
			periods[i] = append(periods[i], s.sample(t, dataDir, backupDir))
		}
		line := fmt.Sprintf("%8v%12.1f%12.2f", until, float64(commits()-commitsBefore)/length.Seconds(),
			(s.metrics(t)("process_cpu_seconds_total")-cpuBefore)/length.Seconds())
		for g := range gauges {
			line += fmt.Sprintf("%12.1f", floorOf(periods[i:i+1], g))
		}
		t.Log(line)
	}
	line := fmt.Sprintf("%-32s", "highest sample")
	for g := range gauges {
		line += fmt.Sprintf("%12.1f", slices.MaxFunc(slices.Concat(periods[:]...), func(a, b sample) int { return cmp.Compare(a[g], b[g]) })[g])
	}
	t.Log(line)
	return periods
}

func (s *soak) sample(t *testing.T, dataDir, backupDir string) sample {
	// Near its limit the heap is always full, of garbage or of a leak. Only a collection tells which.
	_, err := s.fetch(t.Context(), http.MethodGet, "/debug/pprof/heap?gc=1", nil)
	harness.Check(t, err)
	metric, resident := s.metrics(t), 0.0
	if runtime.GOOS == "linux" { // On macOS, the collector needs cgo for it.
		resident = metric("process_resident_memory_bytes")
	}
	return sample{
		metric("go_memstats_heap_alloc_bytes") / 1e6, resident / 1e6, metric("go_goroutines"), metric("process_open_fds"),
		float64(measureFolder(t, dataDir).wholeBytes) / 1e6, float64(measureFolder(t, backupDir).wholeBytes) / 1e6,
	}
}

// metrics returns a way to read one scrape.
func (s *soak) metrics(t *testing.T) func(name string) float64 {
	page, err := s.fetch(t.Context(), http.MethodGet, "/metrics", nil)
	harness.Check(t, err)
	return func(name string) float64 {
		match := regexp.MustCompile(`\n` + name + ` (\S+)`).FindSubmatch(page)
		if match == nil {
			t.Fatalf("/metrics has no %s", name)
		}
		value, err := strconv.ParseFloat(string(match[1]), 64)
		harness.Check(t, err)
		return value
	}
}

// floorOf returns the value that a tenth of the samples lie under. A leak raises it, while
// a mean also rises when a busy machine makes builds and backups hold their room for longer.
func floorOf(periods [][]sample, gauge int) float64 {
	var values []float64
	for _, s := range slices.Concat(periods...) {
		values = append(values, s[gauge])
	}
	slices.Sort(values)
	return values[len(values)/10]
}

// growths describes each gauge that is not flat.
func growths(periods [soakPeriods][]sample) (found []string) {
	for i, g := range gauges {
		early, late := floorOf(periods[warmPeriods:][:comparedPeriods], i), floorOf(periods[soakPeriods-comparedPeriods:], i)
		if most := early*(1+g.share) + g.slack; late > most {
			found = append(found, fmt.Sprintf("%s grew from %.1f to %.1f, and may reach %.1f", g.name, early, late, most))
		}
	}
	return found
}

func TestGrowthIsToldFromWarmUpAndSawteeth(t *testing.T) {
	const samples = 100
	for leaking := -1; leaking < len(gauges); leaking++ {
		var periods [soakPeriods][]sample
		for n := range soakPeriods * samples {
			var s sample
			for g := range s {
				s[g] = float64(min(n, 100) + n%37)
				if g == leaking {
					s[g] += float64(n) / 20
				}
			}
			periods[n/samples] = append(periods[n/samples], s)
		}
		found := growths(periods)
		if leaking < 0 && found != nil || leaking >= 0 && (len(found) != 1 || !strings.HasPrefix(found[0], gauges[leaking].name)) {
			t.Errorf("with a leak in gauge %d, found %q", leaking, found)
		}
	}
}
