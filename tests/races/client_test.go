package races

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// client is a connection whose methods any goroutine may call, one at a time.
type client struct {
	ctx  context.Context
	conn *pgconn.PgConn
}

// hang is how long a statement may take before it counts as stuck.
const hang = time.Minute

func (c client) run(format string, args ...any) (*pgconn.Result, error) {
	ctx, cancel := context.WithTimeout(c.ctx, hang)
	defer cancel()
	sql := fmt.Sprintf(format, args...)
	answer := c.conn.ExecParams(ctx, sql, nil, nil, nil, nil).Read()
	if answer.Err != nil {
		return answer, fmt.Errorf("%.200s: %w", sql, answer.Err)
	}
	return answer, nil
}

// change runs a statement that must affect so many rows.
func (c client) change(rows int, format string, args ...any) error {
	answer, err := c.run(format, args...)
	if err == nil && answer.CommandTag.RowsAffected() != int64(rows) {
		return fmt.Errorf("%.200s: got %s, want %d rows", fmt.Sprintf(format, args...), answer.CommandTag, rows)
	}
	return err
}

// numbers runs a statement that must return one row of integers.
func (c client) numbers(format string, args ...any) ([]int, error) {
	answer, err := c.run(format, args...)
	if err != nil {
		return nil, err
	}
	if len(answer.Rows) != 1 {
		return nil, fmt.Errorf("%.200s: got %q, want one row", fmt.Sprintf(format, args...), harness.Lines(answer.Rows))
	}
	values := make([]int, len(answer.Rows[0]))
	for i, text := range answer.Rows[0] {
		if values[i], err = strconv.Atoi(string(text)); err != nil {
			return nil, fmt.Errorf("%.200s: %w", fmt.Sprintf(format, args...), err)
		}
	}
	return values, nil
}

func (c client) copy(target, csv string) error {
	ctx, cancel := context.WithTimeout(c.ctx, hang)
	defer cancel()
	_, err := c.conn.CopyFrom(ctx, strings.NewReader(csv), "COPY "+target+" FROM STDIN CSV")
	return err
}

// times stops at the first error.
func times(n int, action func(round int) error) error {
	for round := range n {
		if err := action(round); err != nil {
			return err
		}
	}
	return nil
}

// tickets are values that only one statement may get.
type tickets struct{ holders sync.Map }

func (t *tickets) take(ticket string, racer int) error {
	if other, taken := t.holders.LoadOrStore(ticket, racer); taken {
		return fmt.Errorf("racer %d also got %s", other, ticket)
	}
	return nil
}
