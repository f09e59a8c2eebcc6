package main

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/troupe-db/troupe"
)

func TestOptions(t *testing.T) {
	for args, want := range map[string]options{
		"": {config: troupe.Config{DataDir: "troupe-data", PGAddr: "127.0.0.1:5433", HTTPAddr: "127.0.0.1:8030"}},
		"--data d --pg localhost:1 --http=[::1]:2 --memory 1GiB --threads 3 --demo": {
			config: troupe.Config{DataDir: "d", PGAddr: "localhost:1", HTTPAddr: "[::1]:2", MemoryBytes: 1 << 30, Threads: 3}, demo: true},
	} {
		if got, err := parseOptions(strings.Fields(args)); err != nil || got != want {
			t.Errorf("%q: got %+v, %v", args, got, err)
		}
	}
	for _, args := range []string{
		"stray", "--demo yes", "--colour", "--data", "--data=", "--data --demo", "--pg 5433", "--pg=", "--http localhost:65536",
		"--threads 0", "--threads -1", "--threads 1.5", "--memory 0", "--memory -1G", "--memory G", "--memory 1X", "--memory 1e9", "--memory 9999999T",
	} {
		if _, err := parseOptions(strings.Fields(args)); err == nil {
			t.Errorf("%q was accepted", args)
		}
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{
		"512MiB": 512 << 20, "1GB": 1e9, "2G": 2 << 30, "1.5 gib": 3 << 29, "100mb": 1e8, "123456789": 123456789,
	} {
		if got, err := parseSize(text); err != nil || got != want {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestDemoStopsStreamingAndSaysSo(t *testing.T) {
	instance, err := troupe.Start(troupe.Config{DataDir: t.TempDir(), PGAddr: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer instance.Close()
	var out strings.Builder
	if err := runDemo(t.Context(), instance, 2*upsertInterval, &out); err != nil || !strings.Contains(out.String(), "stopped streaming") {
		t.Errorf("got %v after:\n%s", err, &out)
	}
}
