package generate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Summaries is a table of facts and a small one to join it to. Modelled gives the first partitions, rollups and
// materialized views. Plain gives it none of those, and has plain views of the same names.
type Summaries struct {
	Plain, Modelled []string
	// Facts and Shops are the names of the tables.
	Facts, Shops string

	model string
	// partitionedBy has what an asynchronous view can be partitioned by.
	partitionedBy []string
	summaries     []summary
}

// summary is what a rollup or a view holds. With calls it is grouped by its keys.
type summary struct {
	name, where string
	keys, calls []string
	isView      bool
	// join, unless empty, is how an asynchronous view joins the facts to the shops.
	join string
}

const (
	duplicateFacts = "DUPLICATE"
	aggregateFacts = "AGGREGATE"
	uniqueFacts    = "UNIQUE"
)

// factColumn is a column of the facts. Floats are multiples of a quarter, so that their sums are exact in any order.
type factColumn struct {
	name, declared, aggregation string
	values                      []string
}

var (
	factKeys = []factColumn{
		{"day", "DATE NOT NULL", "", words("'2031-01-01'|'2031-01-15'|'2031-01-31'|'2031-02-01'|'2031-02-28'|'2031-03-01'|'2031-03-31'|'2031-04-02'")},
		{"shop", "INT", "", words("0|1|2|3|4|5|6|7|NULL")},
		{"region", "VARCHAR(8)", "", words("'east'|'East'|'west'|'north'|''|NULL")},
		{"seen", "TIMESTAMPTZ", "", words("'2031-01-31 23:30Z'|'2031-02-01 02:00Z'|'2031-02-01 20:00Z'|NULL")},
	}
	factValues = []factColumn{
		{"n", "INT", "SUM", words("0|1|2|3|-4|100|NULL")},
		{"big", "BIGINT", "SUM", words("1|5000000000|-7|90000000000000000|NULL")},
		{"price", "DECIMAL(10,2)", "MAX", words("0.05|1.50|99.99|-3|NULL")},
		{"weight", "DOUBLE PRECISION", "MIN", words("0.25|1|-2.5|1024|NULL")},
		{"note", "TEXT", "REPLACE", words("'a'|'b'|'ab'|NULL")},
	}
	factColumns = slices.Concat(factKeys, factValues)

	keyExpressions = words("lower(region)|shop % 3|shop + 1|date_trunc('month', day)|day + 1|seen::date|(seen AT TIME ZONE 'UTC')::date|" +
		"coalesce(shop, -1)|region IS NULL|extract(month FROM day)::int|CASE WHEN shop < 3 THEN 'few' ELSE region END")
	factCalls = words("sum(n)|sum(big)|max(price)|min(weight)|max(day)|min(region)|count(*)|count(n)|count(day)|count(note)|sum(price)|sum(weight)|" +
		"avg(n)|avg(big)|avg(price)|avg(weight)|min(n)|max(note)|sum(n * 2)|sum(price * n)|sum(n) FILTER (WHERE price > 1)|count(*) FILTER (WHERE n > 1)")
	joins     = words(" JOIN | JOIN | JOIN | LEFT JOIN | RIGHT JOIN | FULL JOIN ")
	shopKeys  = words("size|id")
	shopCalls = words("max(size)|sum(size)|count(size)")
	// combinedCalls are those that agree with how the Aggregate table combines rows.
	combinedCalls = factCalls[:6]
	// sketchedCalls serve coarser groups only in a synchronous view, which keeps them as bitmaps, HLLs and states.
	sketchedCalls = words("count(DISTINCT big)|count(DISTINCT n) FILTER (WHERE price > 1)|ndv(note)|var_pop(n)|bit_xor(n)")

	partitionings = []string{
		"",
		` PARTITION BY RANGE (day) (PARTITION jan VALUES LESS THAN ('2031-02-01'), PARTITION feb VALUES LESS THAN ('2031-03-01'), PARTITION later VALUES LESS THAN (MAXVALUE))`,
		` PARTITION BY RANGE (shop) (PARTITION low VALUES LESS THAN (2), PARTITION two VALUES [(2), (3)), PARTITION mid VALUES [(3), (6)), PARTITION high VALUES [(6), (9)))`,
		` PARTITION BY LIST (region) (PARTITION e VALUES IN ('east', 'East'), PARTITION w VALUES IN ('west'), PARTITION unknown VALUES IN (NULL, ''), PARTITION other)`,
		` AUTO PARTITION BY RANGE (date_trunc(day, 'month')) ()`,
		` PARTITION BY RANGE (day, shop) (PARTITION a VALUES LESS THAN ('2031-01-31', 4), PARTITION b VALUES LESS THAN ('2031-03-01', 2), PARTITION c VALUES LESS THAN ('2032-01-01'))`,
		` AUTO PARTITION BY LIST (region) ()`,
		` PARTITION BY RANGE (day) (FROM ('2031-01-01') TO ('2031-05-01') INTERVAL 1 MONTH)`,
		` AUTO PARTITION BY LIST (region, shop) ()`,
	}
	// followedBy has the keys by which a view can follow the partitionings that have a phrase. None has two.
	followedBy = map[string][]string{
		"RANGE (day)": dayKeys, "(date_trunc": dayKeys, "RANGE (shop)": {"shop"}, "LIST (region)": {"region"},
	}
	dayKeys = words("day|date_trunc('month', day::timestamp)|date_trunc('week', day::timestamp)")
)

// NewSummaries makes tables whose names begin with a prefix. Consecutive seeds differ in both the model and the kind of partitions.
func NewSummaries(seed uint64, prefix string, asyncViews int) *Summaries {
	d := dice{rand.New(rand.NewPCG(seed, 2))}
	s := &Summaries{Facts: prefix + "facts", Shops: prefix + "shops", model: []string{duplicateFacts, aggregateFacts, duplicateFacts, uniqueFacts}[seed%4]}
	zone := func() { s.both("SET TIME ZONE " + quoted(d.word("UTC", "UTC", "Asia/Kolkata"))) }
	zone()
	partitioning := partitionings[(seed+1)%uint64(len(partitionings))]
	s.create(d, partitioning)
	for phrase, keys := range followedBy {
		if strings.Contains(partitioning, phrase) {
			s.partitionedBy = keys
		}
	}
	s.both("CREATE TABLE " + s.Shops + " (id INT, size INT)")
	s.both("INSERT INTO " + s.Shops + " VALUES (1, 10), (2, 10), (2, 20), (3, NULL), (5, 30), (NULL, 40), (11, 50)")
	for i := range 6 {
		s.write(d)
		s.summarize(d, fmt.Sprintf("%sm%d", prefix, i))
		zone()
	}
	s.write(d)
	for i := range asyncViews {
		s.materialize(d, fmt.Sprintf("%sa%d", prefix, i))
	}
	for range d.between(1, 3) {
		s.disturb(d)
		for i := range asyncViews {
			// One that misses its last refresh is stale.
			if !d.oneIn(5) {
				s.Modelled = append(s.Modelled, fmt.Sprintf("REFRESH MATERIALIZED VIEW %sa%d AUTO", prefix, i))
			}
		}
	}
	return s
}

func (s *Summaries) both(sql string) {
	s.Plain, s.Modelled = append(s.Plain, sql), append(s.Modelled, sql)
}

func names(columns []factColumn) (all []string) {
	for _, c := range columns {
		all = append(all, c.name)
	}
	return all
}

// some returns between low and high of the choices, in any order.
func (d dice) some(choices []string, low, high int) []string {
	picked := slices.Clone(choices)
	d.Shuffle(len(picked), func(i, j int) { picked[i], picked[j] = picked[j], picked[i] })
	return picked[:min(d.between(low, high), len(picked))]
}

func (s *Summaries) create(d dice, partitioning string) {
	columns := list(len(factColumns), ", ", func(i int) string {
		if c := factColumns[i]; s.model == aggregateFacts {
			return c.name + " " + c.declared + " " + c.aggregation
		}
		return factColumns[i].name + " " + factColumns[i].declared
	})
	table := fmt.Sprintf("CREATE TABLE %s (%s) %s KEY (%s)", s.Facts, columns, s.model, strings.Join(names(factKeys), ", "))
	distribution, properties := d.word("HASH (shop)", "HASH (region, shop)", "HASH (day)"), ""
	if s.model == duplicateFacts && d.oneIn(3) {
		distribution = "RANDOM"
	}
	if s.model == uniqueFacts && d.oneIn(2) {
		properties = ` PROPERTIES ("enable_unique_key_merge_on_write" = "false")`
	}
	s.Plain = append(s.Plain, table+" DISTRIBUTED BY HASH (day) BUCKETS 1")
	s.Modelled = append(s.Modelled, fmt.Sprintf("%s%s DISTRIBUTED BY %s BUCKETS %d%s", table, partitioning, distribution, d.between(1, 3), properties))
}

// write loads some rows, and may then change some.
func (s *Summaries) write(d dice) {
	s.insert(d, d.between(10, 60))
	s.change(d)
}

// disturb writes so little that most partitions stay as they are.
func (s *Summaries) disturb(d dice) {
	switch d.IntN(5) {
	case 0:
		s.both(fmt.Sprintf("INSERT INTO %s VALUES (%d, 20)", s.Shops, d.IntN(8)))
	case 1, 2:
		s.insert(d, 1)
	default:
		s.change(d)
	}
}

func (s *Summaries) insert(d dice, rows int) {
	s.both("INSERT INTO " + s.Facts + " VALUES " + list(rows, ", ", func(int) string {
		return "(" + list(len(factColumns), ", ", func(i int) string { return pick(d, factColumns[i].values) }) + ")"
	}))
}

func (s *Summaries) change(d dice) {
	onKeys := fmt.Sprintf(" WHERE shop = %d AND day > %s", d.IntN(8), pick(d, factKeys[0].values))
	switch way := d.IntN(6); {
	case way == 0:
		s.both("DELETE FROM " + s.Facts + onKeys)
	case way == 1 && s.model != aggregateFacts:
		s.both("DELETE FROM " + s.Facts + " WHERE n + 0 = 2")
	case way == 2 && s.model != aggregateFacts:
		s.both("UPDATE " + s.Facts + " SET n = n + 1, price = NULL" + onKeys)
	case way == 3:
		s.Modelled = append(s.Modelled, "ADMIN COMPACT TABLE "+s.Facts)
	}
}

// summarize adds a rollup or a synchronous view.
func (s *Summaries) summarize(d dice, name string) {
	m := summary{name: name, keys: d.some(names(factKeys), 1, 3), isView: !d.oneIn(4)}
	if !m.isView {
		s.addRollup(d, m)
		return
	}
	if m.keys = append(m.keys[d.IntN(2):], d.some(keyExpressions, 0, 2)...); d.oneIn(2) {
		m.where = d.conditions(factKeys, 1, 2)
	}
	switch {
	case s.model == uniqueFacts || d.oneIn(5):
		m.keys = append(m.keys, d.some(names(factValues), 1, 3)...)
	case s.model == aggregateFacts:
		m.calls = d.some(combinedCalls, 1, 5)
	default:
		if m.calls = append(d.some(factCalls, 1, 8), d.some(sketchedCalls, 0, 2)...); d.oneIn(4) {
			m.where = d.conditions(factColumns, 1, 2)
		}
	}
	s.addView(m, " WITH (synchronous)", d.word("", " ORDER BY 1"))
}

func (s *Summaries) addRollup(d dice, m summary) {
	values := d.some(names(factValues), 1, 4)
	if s.model == uniqueFacts || s.model == aggregateFacts && slices.Contains(values, "note") {
		m.keys = d.some(names(factKeys), len(factKeys), len(factKeys))
	}
	columns := slices.Concat(m.keys, values)
	if s.model == aggregateFacts {
		m.calls = slices.DeleteFunc(slices.Clone(combinedCalls), func(call string) bool {
			return !slices.ContainsFunc(columns, func(name string) bool { return strings.HasSuffix(call, "("+name+")") })
		})
	} else {
		m.keys = columns
	}
	s.summaries = append(s.summaries, m)
	s.Modelled = append(s.Modelled, fmt.Sprintf("ALTER TABLE %s ADD ROLLUP %s (%s)", s.Facts, m.name, strings.Join(columns, ", ")))
}

// materialize adds an asynchronous view, which only the optimizer reads.
func (s *Summaries) materialize(d dice, name string) {
	m := summary{name: name, keys: append(d.some(names(factKeys), 1, 3), d.some(keyExpressions, 0, 1)...), calls: d.some(factCalls, 2, 8)}
	if d.oneIn(3) {
		m.where = d.conditions(factColumns, 1, 1)
	}
	if d.oneIn(2) {
		m.join = d.word(joins...)
		m.keys, m.calls = append(m.keys, d.some(shopKeys, 0, 2)...), append(m.calls, d.some(shopCalls, 0, 2)...)
	}
	clauses := " BUILD IMMEDIATE"
	if s.partitionedBy != nil && m.join != " RIGHT JOIN " && m.join != " FULL JOIN " && !d.oneIn(4) {
		m.keys, clauses = slices.Insert(m.keys, 0, pick(d, s.partitionedBy)), clauses+" PARTITION BY (v0)"
	}
	switch d.IntN(8) {
	case 0:
		m.keys, m.calls = append(m.keys, d.some(names(factValues), 1, 3)...), nil
	case 1:
		m.keys = append(m.keys, "weight")
	}
	// Its queries come twice as often, as there are fewer such views.
	s.summaries = append(s.summaries, m)
	s.addView(m, clauses, "")
}

func (s *Summaries) addView(m summary, clauses, order string) {
	outputs := slices.Concat(m.keys, m.calls)
	query := " AS SELECT " + list(len(outputs), ", ", func(i int) string { return fmt.Sprintf("%s AS v%d", outputs[i], i) }) + " FROM " + s.from(m.join) + clause("WHERE", m.where)
	if m.calls != nil {
		query += clause("GROUP BY", strings.Join(m.keys, ", "))
	}
	s.summaries = append(s.summaries, m)
	s.Plain, s.Modelled = append(s.Plain, "CREATE VIEW "+m.name+query), append(s.Modelled, "CREATE MATERIALIZED VIEW "+m.name+clauses+query+order)
}

// from joins the facts to the shops, unless the kind of join is empty.
func (s *Summaries) from(join string) string {
	if join == "" {
		return s.Facts
	}
	return s.Facts + join + s.Shops + " ON id = shop"
}

// clause is empty if its body is.
func clause(keywords, body string) string {
	if body == "" {
		return ""
	}
	return " " + keywords + " " + body
}
