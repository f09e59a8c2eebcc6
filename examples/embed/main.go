// Command embed is a Proto.Actor program with Troupe inside: meters send their
// readings to the database as messages, and a reporter reads the totals back.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe"
)

const readingsPerMeter = 100

var rooms = []string{"attic", "cellar", "kitchen"}

// meter stores its next reading whenever the last one has been acknowledged.
type meter struct {
	db     *actor.PID
	room   string
	stored int
	done   chan<- error
}

func (m *meter) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started:
		m.store(ctx)
	case troupe.Reply:
		if m.stored++; message.Err != nil || m.stored == readingsPerMeter {
			m.done <- message.Err
		} else {
			m.store(ctx)
		}
	}
}

func (m *meter) store(ctx actor.Context) {
	ctx.Request(m.db, troupe.Request{
		SQL:  "INSERT INTO readings VALUES ($1, $2, $3)",
		Args: []any{m.room, m.stored, 10*len(m.room) + m.stored%7},
	})
}

// reporter prints a result batch by batch. The database sends no batch before it is asked to.
type reporter struct {
	db   *actor.PID
	done chan<- error
}

func (r *reporter) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started:
		ctx.Request(r.db, troupe.Request{SQL: "SELECT room, count(*), max(watts) FROM readings GROUP BY room ORDER BY room"})
	case troupe.Reply:
		for _, row := range message.Rows {
			fmt.Printf("%s: %d readings, at most %d W\n", row...)
		}
		if message.Last {
			r.done <- message.Err
		} else {
			ctx.Respond(troupe.More{})
		}
	}
}

func run() (err error) {
	dir, err := os.MkdirTemp("", "troupe-example-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	system := actor.NewActorSystem()
	defer system.Shutdown()
	db, err := troupe.Start(troupe.Config{DataDir: dir, System: system})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()

	// Outside an actor, a method call is simplest.
	if _, err := db.Exec(context.Background(), "CREATE TABLE readings (room TEXT, minute INT, watts INT) UNIQUE KEY(room, minute)"); err != nil {
		return err
	}

	done := make(chan error, len(rooms))
	for _, room := range rooms {
		system.Root.Spawn(actor.PropsFromProducer(func() actor.Actor { return &meter{db: db.PID(), room: room, done: done} }))
	}
	for range rooms {
		if err := <-done; err != nil {
			return err
		}
	}
	system.Root.Spawn(actor.PropsFromProducer(func() actor.Actor { return &reporter{db: db.PID(), done: done} }))
	return <-done
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}
