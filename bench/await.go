package main

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// patience turns a hang into an error.
const patience = 5 * time.Minute

func execute(ctx context.Context, e engine, statements ...string) error {
	for _, sql := range statements {
		if _, _, err := e.query(ctx, sql); err != nil {
			return fmt.Errorf("%s: %w", sql, err)
		}
	}
	return nil
}

// await repeats a query until its first value is true.
func await(ctx context.Context, e engine, period time.Duration, sql string) error {
	return poll(ctx, e, period, sql, func(answer string) bool { return answer == "t" })
}

func poll(ctx context.Context, e engine, period time.Duration, sql string, isAwaited func(answer string) bool) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(period) {
		answer, err := queryText(ctx, e, sql)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", sql, err)
		case isAwaited(answer):
			return nil
		case time.Now().After(deadline):
			return fmt.Errorf("%s still gives %q after %v", sql, answer, patience)
		}
	}
}

// together runs jobs at once. The first to fail cancels the others.
func together(ctx context.Context, jobs ...func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(func() {
			if err := job(ctx); err != nil {
				cancel(err)
			}
		})
	}
	running.Wait()
	return context.Cause(ctx)
}
