package web

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"slices"
	"strconv"
	"time"

	"github.com/troupe-db/troupe/internal/catalog"
)

// These routes are those of net/http/pprof, whose import would also put them, unguarded, on the default mux of a program that embeds Troupe.

// recorder makes a profile that takes time.
type recorder struct {
	start                     func(io.Writer) error
	stop                      func()
	usualSeconds, mostSeconds int
}

var recorders = map[string]recorder{
	"profile": {pprof.StartCPUProfile, pprof.StopCPUProfile, 30, 600},
	// A trace is held in memory, and takes megabytes a second.
	"trace": {trace.Start, trace.Stop, 1, 10},
}

func forSuperusers(answer func(*request) reply) func(*request) reply {
	return onlyFor("a superuser", func(role *catalog.Role) bool { return role.Superuser }, answer)
}

func (q *request) profiles() reply {
	var text bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(recorders)) {
		fmt.Fprintf(&text, "/debug/pprof/%s?seconds=%d\n", name, recorders[name].usualSeconds)
	}
	for _, p := range pprof.Profiles() {
		fmt.Fprintf(&text, "/debug/pprof/%s\n", p.Name())
	}
	return textReply(http.StatusOK, text.String())
}

func (q *request) profile() reply {
	name := q.PathValue("name")
	if r, isTimed := recorders[name]; isTimed {
		return q.record(r)
	}
	p := pprof.Lookup(name)
	if p == nil {
		return textReply(http.StatusNotFound, "There is no such profile. /debug/pprof/ lists them.\n")
	}
	options, err := q.wholeNumbers(map[string]bounds{"debug": {0, 2}, "gc": {0, 1}})
	if err != nil {
		return textReply(http.StatusBadRequest, explain(err)+"\n")
	}
	if options["gc"] > 0 {
		runtime.GC()
	}
	var content bytes.Buffer
	if err := p.WriteTo(&content, options["debug"]); err != nil {
		return textReply(http.StatusInternalServerError, err.Error()+"\n")
	}
	if options["debug"] > 0 {
		return textReply(http.StatusOK, content.String())
	}
	return binaryReply(content.Bytes())
}

// record may outlast the server's timeouts, since the one for writing starts anew with the reply.
func (q *request) record(r recorder) reply {
	options, err := q.wholeNumbers(map[string]bounds{"seconds": {1, r.mostSeconds}})
	if err != nil {
		return textReply(http.StatusBadRequest, explain(err)+"\n")
	}
	seconds, isGiven := options["seconds"]
	if !isGiven {
		seconds = r.usualSeconds
	}
	var content bytes.Buffer
	if err := r.start(&content); err != nil {
		return textReply(http.StatusConflict, "A process records one at a time: "+err.Error()+"\n")
	}
	q.server.lobby.Leave(q.socket)
	defer q.server.lobby.Enter(q.socket)
	isWhole := false
	select {
	case <-time.After(time.Duration(seconds) * time.Second):
		isWhole = true
	case <-q.Context().Done():
	case <-q.server.life.Done():
	}
	if r.stop(); !isWhole {
		return textReply(http.StatusServiceUnavailable, "The recording was interrupted.\n")
	}
	return binaryReply(content.Bytes())
}

func binaryReply(content []byte) reply {
	return reply{http.StatusOK, "application/octet-stream", content}
}

type bounds struct{ least, most int }

// wholeNumbers returns the URL's parameters, each of which must be a known one.
func (q *request) wholeNumbers(known map[string]bounds) (map[string]int, error) {
	given, err := q.parameters(slices.Collect(maps.Keys(known))...)
	if err != nil {
		return nil, err
	}
	numbers := map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		within := known[name]
		n, err := strconv.Atoi(given.Get(name))
		if err != nil || n < within.least || n > within.most {
			return nil, invalid("%s must be a whole number from %d to %d", name, within.least, within.most)
		}
		numbers[name] = n
	}
	return numbers, nil
}
