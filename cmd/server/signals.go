package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	// echoTime covers one signal that arrives twice: timeout(1) sends it to the process and then to its group.
	echoTime = 100 * time.Millisecond
	// slowStop is when whoever waits is told of the way out.
	slowStop = time.Second
	// exitSignalled plus a signal's number is how shells report death by it.
	exitSignalled = 128
)

// untilSignal returns a context that SIGINT or SIGTERM ends. A second signal ends the process, which loses no more than a crash does.
func untilSignal(log *slog.Logger) context.Context {
	ctx, stop := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		first := time.Now()
		stop()
		time.AfterFunc(slowStop, func() { log.Warn("still stopping; a second signal ends the server at once, and loses no commit") })
		for s := range signals {
			if time.Since(first) > echoTime {
				os.Exit(exitSignalled + int(s.(syscall.Signal)))
			}
		}
	}()
	return ctx
}
