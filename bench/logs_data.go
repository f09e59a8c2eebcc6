package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

const (
	logLines = 10_000_000
	// The lines are in order of time, and no two have the same.
	logSpan = 10 * time.Hour
	// Of the words that messages draw from, the nth comes about 1/n as often as the first.
	vocabularyWords = 100_000
	// linesPerRequest is about how many lines name one request's id.
	linesPerRequest = 4
)

var logStart = time.Date(2026, 3, 2, 8, 0, 0, 0, time.UTC)

var logServices = strings.Fields(`gateway checkout catalog search payments accounts inventory shipping
	reviews mailer pricing sessions media fraud reports scheduler`)

// logTemplate is a sort of line. In its text %w is a word, %n a number, %a an address and %r a request's id.
type logTemplate struct {
	weight      int
	level, text string
	// statuses are those that it may have, if it is about an HTTP request.
	statuses []int
}

var logTemplates = []logTemplate{
	{300, "INFO", "GET /api/%w/%w completed in %n ms for request %r", []int{200, 200, 200, 200, 304}},
	{100, "INFO", "POST /api/%w accepted from %a, request %r", []int{200, 201, 202}},
	{120, "DEBUG", "cache lookup for key %w:%w:%n returned %n entries", nil},
	{80, "DEBUG", "acquired connection %n from pool %w after %n ms", nil},
	{80, "INFO", "user searched for %w %w %w and got %n results", []int{200}},
	{70, "INFO", "published event %w.%w to partition %n at offset %n", nil},
	{50, "INFO", "job %w-%w finished, %n records written to %w", nil},
	{40, "INFO", "session opened for user %w%n from %a", nil},
	{30, "INFO", "password reset requested by user %w%n over connection %n", []int{202}},
	{40, "WARN", "slow query on table %w took %n ms, request %r", nil},
	{30, "WARN", "timeout after %n ms waiting for %w, will retry (attempt %n)", nil},
	{20, "WARN", "GET /api/%w/%w rejected: no such %w, request %r", []int{400, 403, 404, 404}},
	{15, "ERROR", "connection reset by peer %a while reading %w, request %r", []int{502}},
	{15, "ERROR", "upstream %w failed: timeout after %n ms, request %r", []int{503, 504}},
	{9, "ERROR", "unhandled exception in %w.%w at line %n: invalid %w %w", []int{500}},
	{1, "FATAL", "out of memory: killed worker %n of %w holding %n MB", nil},
}

// logWord returns the word of a rank, from 0. Frequent ones are short.
func logWord(rank int) (word string) {
	const consonants, vowels = "bdfgklmnprstvz", "aeiou"
	const syllables = len(consonants) * len(vowels)
	for n := rank + syllables; n > 0; n /= syllables {
		word += string([]byte{consonants[n%syllables/len(vowels)], vowels[n%len(vowels)]})
	}
	return word
}

// appendRequestID gives each number another id, which looks random.
func appendRequestID(line []byte, request int) []byte {
	const odd = 0x9E3779B97F4A7C15
	return strconv.AppendUint(line, uint64(request)*odd|1<<63, 16)
}

// logWriter makes lines, as JSON objects.
type logWriter struct {
	*rand.Rand
	words, services *rand.Zipf
	// templates has each as often as its weight.
	templates []*logTemplate
	// lastRequest is that of the last line which named one.
	lastRequest int
}

func newLogWriter() *logWriter {
	w := &logWriter{Rand: rand.New(rand.NewPCG(1, 0))}
	w.words, w.services = rand.NewZipf(w.Rand, 1.05, 1, vocabularyWords-1), rand.NewZipf(w.Rand, 1.2, 2, uint64(len(logServices)-1))
	for i := range logTemplates {
		for range logTemplates[i].weight {
			w.templates = append(w.templates, &logTemplates[i])
		}
	}
	return w
}

func (w *logWriter) write(out *bufio.Writer, lines int) {
	step := logSpan / time.Duration(lines)
	for i := range lines {
		at := logStart.Add(time.Duration(i)*step + time.Duration(w.Int64N(int64(step/2))))
		out.Write(w.appendLine(out.AvailableBuffer(), at))
	}
}

func (w *logWriter) appendLine(line []byte, at time.Time) []byte {
	t, service := w.templates[w.IntN(len(w.templates))], logServices[w.services.Uint64()]
	line = at.AppendFormat(append(line, `{"ts":"`...), "2006-01-02 15:04:05.000000")
	line = fmt.Appendf(line, `","service":"%s","level":"%s","message":"`, service, t.level)
	line = w.appendMessage(line, t.text)
	line = fmt.Appendf(line, `","attrs":{"k8s":{"container":"%s","node":"node-%d"}`, service, w.IntN(200))
	if t.statuses != nil {
		line = fmt.Appendf(line, `,"http":{"status":%d,"bytes":%d}`, t.statuses[w.IntN(len(t.statuses))], w.number())
	}
	if t.level != "INFO" && t.level != "DEBUG" {
		line = fmt.Appendf(line, `,"retryable":%t`, w.IntN(2) == 0)
	}
	if w.IntN(100) == 0 { // Some keys are rare.
		line = fmt.Appendf(line, `,"flags":{"%s":true}`, vocabulary()[w.IntN(200)])
	}
	return append(line, "}}\n"...)
}

func (w *logWriter) appendMessage(line []byte, template string) []byte {
	for {
		before, after, found := strings.Cut(template, "%")
		if line = append(line, before...); !found {
			return line
		}
		switch template = after[1:]; after[0] {
		case 'w':
			line = append(line, vocabulary()[w.words.Uint64()]...)
		case 'n':
			line = strconv.AppendInt(line, int64(w.number()), 10)
		case 'a':
			line = fmt.Appendf(line, "10.%d.%d.%d", w.IntN(4), w.IntN(256), w.IntN(256))
		case 'r':
			if w.IntN(linesPerRequest) == 0 {
				w.lastRequest++
			}
			line = appendRequestID(line, w.lastRequest)
		}
	}
}

// number has from one to five digits.
func (w *logWriter) number() int { return w.IntN(4 << w.IntN(15)) }
