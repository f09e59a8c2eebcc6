package troupe_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/troupe-db/troupe"
)

func Example() {
	dir, err := os.MkdirTemp("", "troupe-")
	check(err)
	defer os.RemoveAll(dir)
	db, err := troupe.Start(troupe.Config{DataDir: dir})
	check(err)
	defer db.Close()

	ctx := context.Background()
	_, err = db.Exec(ctx, "CREATE TABLE orders (id BIGINT, status TEXT) UNIQUE KEY(id)")
	check(err)
	_, err = db.Load(ctx, "COPY orders FROM STDIN (FORMAT csv)", strings.NewReader("1,new\n2,new\n"))
	check(err)
	_, err = db.Exec(ctx, "INSERT INTO orders VALUES ($1, $2)", 1, "paid")
	check(err)

	rows, err := db.Query(ctx, "SELECT id, status FROM orders ORDER BY id")
	check(err)
	defer rows.Close()
	for rows.Next() {
		var id int
		var status string
		check(rows.Scan(&id, &status))
		fmt.Println(id, status)
	}
	check(rows.Err())
	// Output:
	// 1 paid
	// 2 new
}

func ExampleInstance_Connector() {
	instance, remove := startTemporary(nil)
	defer remove()
	db := sql.OpenDB(instance.Connector(troupe.Session{}))
	defer db.Close()
	_, err := db.Exec("CREATE TABLE accounts (id INT PRIMARY KEY, balance INT); INSERT INTO accounts VALUES (1, 100), (2, 0)")
	check(err)

	tx, err := db.BeginTx(context.Background(), &sql.TxOptions{Isolation: sql.LevelRepeatableRead})
	check(err)
	defer tx.Rollback()
	for id, change := range map[int]int{1: -30, 2: 30} {
		_, err = tx.Exec("UPDATE accounts SET balance = balance + $1 WHERE id = $2", change, id)
		check(err)
	}
	check(tx.Commit())

	var balances string
	check(db.QueryRow("SELECT array_agg(balance ORDER BY id) FROM accounts").Scan(&balances))
	fmt.Println(balances)
	// Output: {70,30}
}

func ExampleRequest() {
	system := actor.NewActorSystem()
	db, remove := startTemporary(system)
	defer remove()

	total, done := int64(0), make(chan error)
	system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		switch message := ctx.Message().(type) {
		case *actor.Started:
			ctx.Request(db.PID(), troupe.Request{SQL: "SELECT n FROM generate_series(1, $1::int) AS n", Args: []any{10_000}})
		case troupe.Reply:
			for _, row := range message.Rows {
				total += row[0].(int64)
			}
			if message.Last {
				done <- message.Err
			} else {
				ctx.Respond(troupe.More{})
			}
		}
	}))
	check(<-done)
	fmt.Println(total)
	// Output: 50005000
}

func ExampleRequest_future() {
	system := actor.NewActorSystem()
	db, remove := startTemporary(system)
	defer remove()

	answer, err := system.Root.RequestFuture(db.PID(), troupe.Request{SQL: "SELECT 6 * 7 AS answer"}, time.Minute).Result()
	check(err)
	reply := answer.(troupe.Reply)
	fmt.Println(reply.Columns, reply.Rows, reply.Err)
	// Output: [answer] [[42]] <nil>
}

func ExampleError() {
	db, remove := startTemporary(nil)
	defer remove()

	_, err := db.Exec(context.Background(), "CREATE TABLE users (name TEXT PRIMARY KEY); INSERT INTO users VALUES ('a'), ('a')")
	if e, ok := errors.AsType[*troupe.Error](err); ok {
		fmt.Println(e.Code, e.Constraint)
	}
	// Output: 23505 users_pkey
}

func startTemporary(system *actor.ActorSystem) (db *troupe.Instance, remove func()) {
	dir, err := os.MkdirTemp("", "troupe-")
	check(err)
	db, err = troupe.Start(troupe.Config{DataDir: dir, System: system})
	check(err)
	return db, func() { check(errors.Join(db.Close(), os.RemoveAll(dir))) }
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
