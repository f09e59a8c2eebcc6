package logical

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

const (
	beginReading = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	// farewellTimeout bounds the last words on a connection.
	farewellTimeout = time.Second
	// headerBytes are a message's kind and length.
	headerBytes = 5
)

// conn is a session at the source. It speaks only the simple protocol, as a WAL sender does.
type conn struct {
	*server
	pg *pgconn.PgConn
}

// version returns the major one.
func (c *conn) version() int {
	text := c.pg.ParameterStatus("server_version")
	major, _ := strconv.Atoi(text[:len(text)-len(strings.TrimLeft(text, "0123456789"))])
	return major
}

// query runs statements that wait for no other session, so that silence means a failure.
func (c *conn) query(ctx context.Context, sql string, each func(*row)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.patience, c.silent())
	defer cancel()
	_, err := c.await(ctx, sql, each)
	return err
}

// await runs statements for however long they take, and returns how many have succeeded. each may be nil.
func (c *conn) await(ctx context.Context, sql string, each func(*row)) (done int, err error) {
	results := c.pg.Exec(ctx, sql)
	var r row
	for results.NextResult() {
		rows := results.ResultReader()
		for rows.NextRow() {
			if r.values = rows.Values(); each != nil {
				each(&r)
			}
		}
		if _, err := rows.Close(); err == nil {
			done++
		}
	}
	if err := results.Close(); err != nil {
		return done, c.explain(ctx, err)
	}
	if r.isMalformed {
		return done, c.errorf(sqlerr.ProtocolViolation, "its answer to a query is not PostgreSQL's")
	}
	return done, nil
}

// send starts a command whose answer the caller reads from the socket, since pgconn spends too much on each message.
func (c *conn) send(sql string) error {
	c.pg.Frontend().SendQuery(&pgproto3.Query{String: sql})
	return c.pg.Frontend().Flush()
}

// parseHeader returns a negative size if the length is impossible.
func parseHeader(header []byte) (kind byte, bodyBytes int) {
	return header[0], int(int32(binary.BigEndian.Uint32(header[1:]))) - 4
}

func parseErrorResponse(body []byte) error {
	var response pgproto3.ErrorResponse
	if err := response.Decode(body); err != nil {
		return err
	}
	return pgconn.ErrorResponseToPgError(&response)
}

func (c *conn) close() {
	ctx, cancel := context.WithTimeout(context.Background(), farewellTimeout)
	defer cancel()
	c.pg.Close(ctx)
}

// row gives its values in turn. NULL reads as the zero value.
type row struct {
	values      [][]byte
	isMalformed bool
}

func (r *row) next() (value []byte) {
	if len(r.values) == 0 {
		r.isMalformed = true
		return nil
	}
	value, r.values = r.values[0], r.values[1:]
	return value
}

func (r *row) text() string { return string(r.next()) }

func (r *row) flag() bool { return r.char() == 't' }

func (r *row) char() byte {
	if value := r.next(); len(value) > 0 {
		return value[0]
	}
	return 0
}

func (r *row) number() int64 {
	value := r.next()
	if value == nil {
		return 0
	}
	n, err := strconv.ParseInt(string(value), 10, 64)
	r.isMalformed = r.isMalformed || err != nil
	return n
}

// id reads an oid or an xid.
func (r *row) id() uint32 { return uint32(r.number()) }

// names reads a JSON array.
func (r *row) names() (names []string) {
	if value := r.next(); value != nil && json.Unmarshal(value, &names) != nil {
		r.isMalformed = true
	}
	return names
}
