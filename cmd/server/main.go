// Command server runs Troupe.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/troupe-db/troupe"
)

const (
	exitFailure = 1
	exitUsage   = 2

	// spareThreads keep actors and sockets quick while every thread of the CPU pool is scanning.
	spareThreads = 2
	// minHeadroomBytes is for what the budget does not count: metadata, connections and the runtime.
	minHeadroomBytes = 64 << 20
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	options, err := parseOptions(os.Args[1:])
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Print(usage)
	case err != nil:
		fmt.Fprintf(os.Stderr, "troupe: %v\n\n%s", err, usage)
		os.Exit(exitUsage)
	default:
		if err := serve(ctx, options, os.Stdout); err != nil {
			fmt.Fprintf(os.Stderr, "troupe: %v\n", err)
			os.Exit(exitFailure)
		}
	}
}

// serve runs an instance until ctx ends. A signal during recovery takes effect once that is done.
func serve(ctx context.Context, options options, out io.Writer) error {
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	options.config.Logger = log
	instance, err := troupe.Start(options.config)
	if err != nil {
		return err
	}
	memory := instance.MemoryBytes()
	debug.SetMemoryLimit(memory + max(memory/10, minHeadroomBytes))
	runtime.GOMAXPROCS(instance.Threads() + spareThreads)

	fmt.Fprintln(out, "troupe ready:", instance)
	if options.demo {
		if err := runDemo(ctx, instance, demoDuration, out); err != nil && ctx.Err() == nil {
			log.Error("the demo stopped; the server keeps serving", "error", err)
		}
	}
	<-ctx.Done()
	return instance.Close()
}
