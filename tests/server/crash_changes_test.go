package server_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

// changer inserts, updates and deletes the rows of one owner, and remembers what they must be.
type changer struct {
	owner, items int64
	sent         int64
	// committed has v by item. inDoubt is what the last statement makes of it.
	committed, inDoubt map[int64]int64
}

// change sends the next statement, and returns its kind.
func (c *changer) change(t *testing.T, conn *pgconn.PgConn, table *crashTable) (kind string, err error) {
	c.sent++
	c.inDoubt = map[int64]int64{}
	maps.Copy(c.inDoubt, c.committed)
	var sql string
	switch mine := fmt.Sprint(" WHERE owner = ", c.owner); {
	case int64(len(c.committed)) < c.items/2:
		kind, sql = "refill", "INSERT INTO "+table.name+" VALUES "+c.refill()
	case c.sent%2 == 0 && !table.aggregates:
		kind, sql = "update", fmt.Sprintf("UPDATE %s SET v = v + %d%s", table.name, c.sent, mine)
		for item := range c.inDoubt {
			c.inDoubt[item] += c.sent
		}
	case c.sent%4 == 1 || table.aggregates:
		from := c.sent % 3 * c.items / 3
		kind, sql = "simple delete", fmt.Sprintf("DELETE FROM %s%s AND item >= %d AND item < %d", table.name, mine, from, from+c.items/3)
		maps.DeleteFunc(c.inDoubt, func(item, _ int64) bool { return item >= from && item < from+c.items/3 })
	default:
		kind, sql = "delete", fmt.Sprintf("DELETE FROM %s%s AND (item + v) %% 3 = 0", table.name, mine)
		maps.DeleteFunc(c.inDoubt, func(item, v int64) bool { return (item+v)%3 == 0 })
	}
	if err = conn.Exec(t.Context(), sql).Close(); err == nil {
		c.committed = c.inDoubt
	}
	return kind, err
}

// refill returns the rows that are missing.
func (c *changer) refill() string {
	var tuples []string
	for item := range c.items {
		if _, present := c.inDoubt[item]; !present {
			c.inDoubt[item] = c.sent
			tuples = append(tuples, fmt.Sprintf("(%d, %d, %d, '%s')", c.owner, item, c.sent, padding))
		}
	}
	return strings.Join(tuples, ", ")
}

// verify accepts the statement in doubt whole, or not at all.
func (c *changer) verify(t *testing.T, conn *pgconn.PgConn, table string) {
	got := map[int64]int64{}
	lines := harness.Query(t, conn, fmt.Sprintf("SELECT item, v FROM %s WHERE owner = %d", table, c.owner))
	for _, line := range lines {
		var item, v int64
		_, err := fmt.Sscan(line, &item, &v)
		harness.Check(t, err)
		got[item] = v
	}
	if len(got) != len(lines) || !maps.Equal(got, c.committed) && !maps.Equal(got, c.inDoubt) {
		t.Errorf("%s, owner %d, statement %d: got %d rows\n%.300s\nwant either of\n%.300s\n%.300s",
			table, c.owner, c.sent, len(lines), fmt.Sprint(got), fmt.Sprint(c.committed), fmt.Sprint(c.inDoubt))
	}
	c.committed, c.inDoubt = got, got
}
