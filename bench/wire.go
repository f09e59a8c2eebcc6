package main

import (
	"context"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// wire is a connection to a server of PostgreSQL's protocol.
type wire struct {
	url  string
	conn *pgconn.PgConn
}

func (w *wire) open(ctx context.Context, address, database string) (err error) {
	w.url = "postgres://troupe@" + address + "/" + database + "?sslmode=disable"
	w.conn, err = w.connect(ctx)
	return err
}

// connect opens one more.
func (w *wire) connect(ctx context.Context) (*pgconn.PgConn, error) {
	return pgconn.Connect(ctx, w.url)
}

func (w *wire) close() {
	if w.conn != nil {
		_ = w.conn.Close(context.Background())
		w.conn = nil
	}
}

func (w *wire) query(ctx context.Context, sql string) (result, time.Duration, error) {
	began := time.Now()
	reply := w.conn.ExecParams(ctx, sql, nil, nil, nil, nil).Read()
	took := time.Since(began)
	var r result
	for _, values := range reply.Rows {
		row := make([]cell, len(values))
		for i, value := range values {
			row[i] = cell{Text: string(value), Null: value == nil}
		}
		r = append(r, row)
	}
	return r, took, reply.Err
}

func (w *wire) load(ctx context.Context, table, path string) (int64, time.Duration, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	began := time.Now()
	tag, err := w.conn.CopyFrom(ctx, file, "COPY "+table+" FROM STDIN (FORMAT csv)")
	return tag.RowsAffected(), time.Since(began), err
}

// appendLines adds a result as CSV that needs no quotes.
func appendLines(lines []byte, rows *pgconn.ResultReader) ([]byte, error) {
	for rows.NextRow() {
		for _, value := range rows.Values() {
			lines = append(append(lines, value...), ',')
		}
		lines[len(lines)-1] = '\n'
	}
	_, err := rows.Close()
	return lines, err
}
