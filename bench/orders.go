package main

import (
	"bufio"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"strconv"
	"time"
)

const (
	ordersColumns = "id BIGINT, customer BIGINT, region TEXT, status TEXT, quantity INT, amount DECIMAL(12,2), ordered DATE, updated TIMESTAMP"
	ordersSQL     = "SELECT status, count(*), sum(quantity), sum(amount) FROM orders GROUP BY status ORDER BY status"
)

var (
	regions  = [...]string{"africa", "asia", "central america", "europe", "middle east", "north america", "oceania", "south america"}
	statuses = [...]string{"cancelled", "delivered", "new", "paid", "returned", "shipped"}
)

// order is a row. An upsert changes all of it but the id.
type order struct {
	id, customer, region, status, quantity, cents int
	ordered, updated                              time.Time
}

// orderAt returns the row that a batch writes for an id. Batch 0 is the first load.
func orderAt(id int, batch uint8) order {
	var source rand.PCG
	source.Seed(uint64(id), uint64(batch))
	below := func(n int) int { return int(source.Uint64() % uint64(n)) }
	ordered := time.Date(2020, 1, 1+below(2000), 0, 0, 0, 0, time.UTC)
	return order{
		id: id, customer: below(1_000_000), region: below(len(regions)), status: below(len(statuses)),
		quantity: 1 + below(50), cents: below(1_000_000), ordered: ordered, updated: ordered.Add(time.Duration(below(30*86400)) * time.Second),
	}
}

func (o order) appendCSV(line []byte) []byte {
	line = fmt.Appendf(line, "%d,%d,%s,%s,%d,%s,", o.id, o.customer, regions[o.region], statuses[o.status], o.quantity, money(o.cents))
	line = append(o.ordered.AppendFormat(line, time.DateOnly), ',')
	return append(o.updated.AppendFormat(line, time.DateTime), '\n')
}

func money(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }

// orderBook is what the table should hold.
type orderBook struct {
	// lastBatch is by id.
	lastBatch []uint8
	totals    [len(statuses)]struct{ rows, quantity, cents int }
}

// put upserts an id that the book has, or the next one.
func (b *orderBook) put(id int, batch uint8) order {
	if id < len(b.lastBatch) {
		b.count(orderAt(id, b.lastBatch[id]), -1)
		b.lastBatch[id] = batch
	} else {
		b.lastBatch = append(b.lastBatch, batch)
	}
	o := orderAt(id, batch)
	b.count(o, 1)
	return o
}

func (b *orderBook) count(o order, sign int) {
	total := &b.totals[o.status]
	total.rows += sign
	total.quantity += sign * o.quantity
	total.cents += sign * o.cents
}

// upserts yields a batch in which no key repeats, and each row has a random older key with the given chance.
func (b *orderBook) upserts(batch uint8, rows int, older float64) iter.Seq[order] {
	return func(yield func(order) bool) {
		random, known := rand.New(rand.NewPCG(1, uint64(batch))), len(b.lastBatch)
		for range rows {
			id := len(b.lastBatch)
			if random.Float64() < older {
				for id = random.IntN(known); b.lastBatch[id] == batch; {
					id = random.IntN(known)
				}
			}
			if !yield(b.put(id, batch)) {
				return
			}
		}
	}
}

// changed yields the present row of each key that was written after the first load.
func (b *orderBook) changed(yield func(order) bool) {
	for id, batch := range b.lastBatch {
		if batch > 0 && !yield(orderAt(id, batch)) {
			return
		}
	}
}

func (b *orderBook) query() query {
	q := query{name: "GROUP BY", sql: ordersSQL}
	for status, total := range b.totals {
		if total.rows > 0 {
			q.want = append(q.want, []cell{
				{Text: statuses[status]}, {Text: strconv.Itoa(total.rows)}, {Text: strconv.Itoa(total.quantity)}, {Text: money(total.cents), Kind: exact},
			})
		}
	}
	return q
}

func writeCSV[Row interface{ appendCSV([]byte) []byte }](path string, rows iter.Seq[Row]) error {
	return writeFile(path, func(w *bufio.Writer) {
		for row := range rows {
			w.Write(row.appendCSV(w.AvailableBuffer()))
		}
	})
}

// writeFile reports any error of the writes.
func writeFile(path string, write func(*bufio.Writer)) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 1<<20)
	write(w)
	// Synced now, so that no engine's commit waits for it.
	return errors.Join(w.Flush(), file.Sync(), file.Close())
}
