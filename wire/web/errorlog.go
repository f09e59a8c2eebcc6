package web

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/troupe-db/troupe/internal/format"
)

// maxErrorLogBytes holds the bad rows of some hundreds of loads at least.
const maxErrorLogBytes = 8 << 20

// errorLogs keep the bad rows of the newest loads. Doris's clients fetch them with no credentials, so each has a secret for a name.
type errorLogs struct {
	mu        sync.Mutex
	byName    map[string]string
	names     []string // Oldest first.
	sizeBytes int
}

func (l *errorLogs) add(text string) (name string) {
	name = rand.Text()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byName == nil {
		l.byName = map[string]string{}
	}
	l.byName[name], l.names = text, append(l.names, name)
	for l.sizeBytes += len(text); l.sizeBytes > maxErrorLogBytes; l.names = l.names[1:] {
		l.sizeBytes -= len(l.byName[l.names[0]])
		delete(l.byName, l.names[0])
	}
	return name
}

func (l *errorLogs) find(name string) (text string, found bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	text, found = l.byName[name]
	return text, found
}

var oneLine = strings.NewReplacer("\n", `\n`, "\r", `\r`)

// keepErrorLog returns the URL of a load's bad rows.
func (q *request) keepErrorLog(rejects format.Rejects) string {
	var text strings.Builder
	for _, reject := range rejects.First {
		fmt.Fprintf(&text, "Reason: %.1000s. src line [%s];\n", oneLine.Replace(explain(reject.Err)), oneLine.Replace(reject.Source))
	}
	if more := rejects.Count - int64(len(rejects.First)); more > 0 {
		fmt.Fprintf(&text, "%d more rows were filtered.\n", more)
	}
	address := url.URL{Scheme: "http", Host: q.Host, Path: "/api/_load_error_log", RawQuery: "file=" + q.server.errorLogs.add(text.String())}
	if q.TLS != nil {
		address.Scheme = "https"
	}
	return address.String()
}

func (q *request) errorLog() reply {
	if text, found := q.server.errorLogs.find(q.URL.Query().Get("file")); found {
		return textReply(http.StatusOK, text)
	}
	return textReply(http.StatusNotFound, "There is no such error log. Only the newest are kept, and not through a restart.\n")
}
