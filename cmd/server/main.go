// Command server runs Troupe. Built for use, it is named troupe:
//
//	go build -o troupe ./cmd/server
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"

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
	variables := newEnvironment(os.Environ())
	options, err := parseOptions(os.Args[1:], variables)
	switch {
	case err != nil:
		fmt.Fprintf(os.Stderr, "troupe: %v\nRun with --help for the flags and their variables.\n", err)
		os.Exit(exitUsage)
	case options.help:
		fmt.Print(help())
		return
	case options.version:
		build, _ := debug.ReadBuildInfo() // Every build of a module has it.
		fmt.Println(version(build))
		return
	}

	log := newLogger(options)
	for _, name := range variables.strays() {
		log.Warn("a variable is not one of the server's, and has no effect; see --help", "name", name)
	}
	if err := serve(untilSignal(log), options, log); err != nil {
		if options.logJSON {
			log.Error("the server has failed", "error", err)
		} else {
			fmt.Fprintf(os.Stderr, "troupe: %v\n", err)
		}
		os.Exit(exitFailure)
	}
}

func newLogger(options options) *slog.Logger {
	level := &slog.HandlerOptions{Level: options.logLevel}
	if options.logJSON {
		return slog.New(slog.NewJSONHandler(os.Stderr, level))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, level))
}

// serve runs an instance until ctx ends or its cluster dismisses it. If ctx ends during recovery or a restore, it finishes those first.
func serve(ctx context.Context, options options, log *slog.Logger) (err error) {
	config := options.config
	config.Logger = log
	if options.passwordFile != "" {
		if config.Password, err = readPassword(options.passwordFile); err != nil {
			return fmt.Errorf("cannot take the password from %q: %w", options.passwordFile, err)
		}
	}
	instance, err := troupe.StartContext(ctx, config)
	if errors.Is(err, context.Canceled) {
		return nil
	}
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		<-instance.Dismissed()
		log.Info("the cluster has removed this node, whose data folder may be deleted")
		stop()
	}()
	memory := instance.MemoryBytes()
	debug.SetMemoryLimit(memory + max(memory/10, minHeadroomBytes))
	paceCollector(memory)
	runtime.GOMAXPROCS(instance.Threads() + spareThreads)
	go returnIdleMemory(ctx)

	// One write, since a script may close its pipe once it has the first line.
	ways := directions{instance.PGAddr(), instance.HTTPAddr(), config.TLSCertFile != ""}
	fmt.Printf("troupe ready: %v\n\n%v", instance, ways)
	if options.demo {
		if err := runDemo(ctx, instance, ways, os.Stdout); err != nil && ctx.Err() == nil {
			log.Error("the demo stopped; the server keeps serving", "error", err)
		}
	}
	<-ctx.Done()
	return instance.Close()
}
