package logical

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// reader copies some of a snapshot's tables over one connection. It lets go of their locks as soon as it is done.
type reader struct {
	snapshot *snapshot
	conn     *conn
	tables   []*replication.Published
	in       *bufio.Reader
	// table is the one being read, or at fault. chunk has its latest bytes.
	table *replication.Published
	chunk []byte
}

func (r *reader) run() {
	defer r.conn.close()
	ctx := r.snapshot.ctx
	err := r.lock(ctx)
	if err == nil {
		err = r.copyAll(ctx)
	}
	if err != nil {
		r.snapshot.chunks <- delivery{replication.Chunk{Table: r.table}, r.conn.explain(ctx, err)}
	}
}

// lock keeps the parts as they are, and then checks that they are as the snapshot has them: TRUNCATE and
// a rewrite leave no rows for an older snapshot, and COPY finds tables and columns by their present names.
func (r *reader) lock(ctx context.Context) error {
	var locks, expected []string
	var parts []*catalog.SourcePart
	var owners []*replication.Published
	for _, t := range r.tables {
		for i, part := range t.Parts {
			name, lock := quoteTable(part.Schema, part.Name), "LOCK ONLY %s IN ACCESS SHARE MODE"
			if len(t.Columns) < int(t.LastNumber) {
				lock = "SELECT FROM ONLY %s LIMIT 0" // LOCK is refused to one who may read only some columns.
			}
			locks = append(locks, fmt.Sprintf(lock, name))
			expected = append(expected, fmt.Sprintf("(%d, %d::oid, %d::oid, %s)", len(parts), part.OID, part.File, quoteText(name)))
			parts, owners = append(parts, &t.Parts[i]), append(owners, t)
		}
	}
	if len(parts) == 0 {
		return nil
	}
	changed, err := r.conn.await(ctx, strings.Join(locks, ";"), nil)
	if err == nil {
		err = r.conn.query(ctx, `
			SELECT i FROM (VALUES `+strings.Join(expected, ",")+`) p(i, id, file, name)
			WHERE to_regclass(name) IS DISTINCT FROM id OR pg_relation_filenode(id) IS DISTINCT FROM file OR EXISTS (
				SELECT FROM pg_attribute WHERE attrelid = id AND attnum > 0 AND NOT attisdropped AND CASE WHEN xmax <> 0
					THEN (pg_identify_object_as_address('pg_class'::regclass, id, attnum)).object_names[3] IS DISTINCT FROM attname END)
			LIMIT 1`, func(row *row) { changed = int(row.id()) })
	}
	if changed >= len(parts) {
		return err
	}
	r.table = owners[changed]
	if err == nil || sqlerr.Is(err, sqlerr.UndefinedTable) || sqlerr.Is(err, sqlerr.InvalidSchemaName) {
		return r.conn.errorf(sqlerr.SerializationFailure, "table %s.%s was truncated, altered or dropped as its copy began", parts[changed].Schema, parts[changed].Name)
	}
	return r.advise(err, parts[changed])
}

func (r *reader) advise(err error, part *catalog.SourcePart) error {
	if !sqlerr.Is(err, sqlerr.InsufficientPrivilege) {
		return err
	} else if r.table.Unreadable != nil {
		return r.table.Unreadable
	}
	return r.conn.mayNotRead(part.Schema, part.Name)
}

func (r *reader) copyAll(ctx context.Context) error {
	if err := r.conn.pg.SyncConn(ctx); err != nil {
		return err
	}
	socket := r.conn.pg.Conn()
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	r.in = bufio.NewReaderSize(socket, readBufferBytes)
	for _, r.table = range r.tables {
		if err := r.takeBuffer(); err != nil {
			return err
		}
		for _, part := range r.table.Parts {
			if err := r.copyPart(copyCommand(r.table, part, r.snapshot.survey.hasGenerated[r.table.OID])); err != nil {
				return r.advise(r.conn.explain(ctx, err), &part)
			}
		}
		r.deliver(true)
	}
	return nil
}

// copyCommand avoids a query where it can, which costs the source more for each row.
func copyCommand(t *replication.Published, part catalog.SourcePart, hasGenerated bool) string {
	columns, name := quoteAll(columnNames(t.Columns), quoteName), quoteTable(part.Schema, part.Name)
	switch {
	case part.Filter != "":
		return fmt.Sprintf("COPY (SELECT %s FROM ONLY %s WHERE %s) TO STDOUT", columns, name, part.Filter)
	case hasGenerated:
		return fmt.Sprintf("COPY (SELECT %s FROM ONLY %s) TO STDOUT", columns, name)
	}
	return fmt.Sprintf("COPY %s (%s) TO STDOUT", name, columns)
}

func (r *reader) copyPart(command string) error {
	if err := r.conn.send(command); err != nil {
		return err
	}
	for isFirst := true; ; isFirst = false {
		// A small table comes in one read, and waits for nothing.
		if r.takeBufferedRows(); !isFirst && !r.hasMessage() {
			socketOf(r.conn.pg.Conn()).gather()
		}
		header, err := r.in.Peek(headerBytes)
		if err != nil {
			return err
		}
		kind, size := parseHeader(header)
		r.in.Discard(headerBytes)
		switch {
		case size < 0 || kind != 'd' && size > maxMessageBytes:
			return errors.New("a message has an impossible length")
		case kind == 'd':
			err = r.takeRow(size)
		case kind == 'E':
			body := make([]byte, size)
			if _, err = io.ReadFull(r.in, body); err == nil {
				err = parseErrorResponse(body)
			}
		default:
			if _, err = r.in.Discard(size); kind == 'Z' {
				return err
			}
		}
		if err != nil {
			return err
		}
	}
}

// takeBufferedRows takes the rows that have arrived whole and fit the chunk, which is nearly all of them.
func (r *reader) takeBufferedRows() {
	buffered, _ := r.in.Peek(r.in.Buffered())
	rest, chunk := buffered, r.chunk
	for len(rest) >= headerBytes {
		kind, size := parseHeader(rest)
		if kind != 'd' || size < 0 || size > len(rest)-headerBytes || size > cap(chunk)-len(chunk) {
			break
		}
		chunk, rest = append(chunk, rest[headerBytes:headerBytes+size]...), rest[headerBytes+size:]
	}
	r.chunk = chunk
	r.in.Discard(len(buffered) - len(rest))
}

// hasMessage reports whether the next has arrived whole.
func (r *reader) hasMessage() bool {
	buffered, _ := r.in.Peek(r.in.Buffered())
	if len(buffered) < headerBytes {
		return false
	}
	_, size := parseHeader(buffered)
	return size <= len(buffered)-headerBytes
}

// takeRow spreads a row over as many chunks as it needs.
func (r *reader) takeRow(size int) error {
	for size > 0 {
		if len(r.chunk) == cap(r.chunk) {
			r.deliver(false)
			if err := r.takeBuffer(); err != nil {
				return err
			}
		}
		n, err := io.ReadFull(r.in, r.chunk[len(r.chunk):min(len(r.chunk)+size, cap(r.chunk))])
		if err != nil {
			return err
		}
		r.chunk, size = r.chunk[:len(r.chunk)+n], size-n
	}
	return nil
}

func (r *reader) takeBuffer() error {
	select {
	case r.chunk = <-r.snapshot.free:
		return nil
	case <-r.snapshot.ctx.Done():
		return r.snapshot.ctx.Err()
	}
}

// deliver never waits, since the channel has room for every buffer and an error from each reader.
func (r *reader) deliver(isLast bool) {
	r.snapshot.chunks <- delivery{Chunk: replication.Chunk{Table: r.table, Data: r.chunk, IsLast: isLast}}
}
