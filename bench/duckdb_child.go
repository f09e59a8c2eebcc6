package main

import (
	"database/sql"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"time"

	_ "github.com/duckdb/duckdb-go/v2"
)

// duckDBChild is the argument that makes this program serve DuckDB on its standard input and output.
const duckDBChild = "duckdb-child"

type duckDBReply struct {
	Result result
	// Took is measured in the child: DuckDB's users pay for no pipe.
	Took    time.Duration
	Failure string
}

func serveDuckDB(source string) error {
	db, err := sql.Open("duckdb", source)
	if err != nil {
		return err
	}
	requests, replies := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	for {
		var statement string
		if err := requests.Decode(&statement); err == io.EOF {
			return db.Close()
		} else if err != nil {
			return err
		}
		began := time.Now()
		r, err := readAll(db, statement)
		reply := duckDBReply{Result: r, Took: time.Since(began)}
		if err != nil {
			reply.Failure = err.Error()
		}
		if err := replies.Encode(reply); err != nil {
			return err
		}
	}
}

func readAll(db *sql.DB, statement string) (result, error) {
	rows, err := db.Query(statement)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	var r result
	for rows.Next() {
		row, targets := make([]cell, len(columns)), make([]any, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		r = append(r, row)
	}
	return r, rows.Err()
}

// Scan implements sql.Scanner.
func (c *cell) Scan(value any) error {
	switch v := value.(type) {
	case nil:
		c.Null = true
	case string:
		c.Text = v
	case time.Time:
		c.Text = v.Format("2006-01-02 15:04:05.999999")
		if v.Equal(v.Truncate(24 * time.Hour)) {
			c.Text = v.Format(time.DateOnly)
		}
	case float32, float64:
		c.Text, c.Kind = fmt.Sprint(v), floating
	case bool:
		c.Text = fmt.Sprint(v)[:1]
	default:
		c.Text, c.Kind = fmt.Sprint(v), exact
	}
	return nil
}
