package mirror

import (
	"cmp"
	"slices"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/memory"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// writer gathers changes, and loads them as COPY's text in one transaction. The loaders write files as memory asks, so that may have any size.
type writer struct {
	local  local
	tables []*table
	// account has the memory of all that has been gathered since the last flush of every table.
	account          *memory.Account
	mostPendingBytes int64
	// lines are on their way to a load.
	lines   []byte
	escaper *format.Writer
}

const (
	// A change takes this much memory beside its text, and this much for each field.
	changeBytes, fieldBytes = 192, 96
	// openLoadBytes of the memory limit allow one load to stay open between flushes. Each holds some that it cannot shed.
	openLoadBytes = 1 << 20
	// linesBytes is how much text goes to a load at a time.
	linesBytes = 64 << 10
)

var deleteSign = catalog.HiddenColumns()[0].Name

func (w *writer) gather(t *table, verb replication.Verb, old, values fields) error {
	sizeBytes := changeBytes
	for _, row := range [...]fields{old, values} {
		if row != nil && len(row) != len(t.Source.Columns) {
			return sqlerr.New(sqlerr.ProtocolViolation, `the source sent %d values for the %d columns of table "%s"`, len(row), len(t.Source.Columns), &t.Source)
		}
		for _, field := range row {
			sizeBytes += fieldBytes + len(field.Text)
		}
	}
	switch verb {
	case replication.Insert:
		if err := t.insert(values); err != nil {
			return t.blame(err)
		}
	case replication.Update:
		t.update(old, values)
	case replication.Delete:
		t.delete(old)
	}
	if w.account.Charge(int64(sizeBytes)); w.account.Held() < w.mostPendingBytes {
		return nil
	}
	open := int64(0)
	return w.eachTable(func(t *table) error {
		if !t.isEmpty() || t.load != nil {
			open++
		}
		if open > w.account.Limit()/openLoadBytes {
			return w.settle(t)
		}
		return w.flush(t)
	})
}

// eachTable takes a step that leaves a table with nothing pending.
func (w *writer) eachTable(step func(*table) error) error {
	for _, t := range w.tables {
		if err := step(t); err != nil {
			return err
		}
	}
	w.account.Release(w.account.Held())
	return nil
}

// settle makes all of a table's changes steps of the transaction.
func (w *writer) settle(t *table) error {
	if err := w.flush(t); err != nil {
		return err
	}
	return t.blame(w.seal(t))
}

// flush hands a table's pending changes to its load, which it leaves open.
func (w *writer) flush(t *table) error {
	if t.isEmpty() {
		return nil
	}
	defer t.clear()
	borrowers, removes := t.borrowers(), !t.replaces && len(t.gone) > 0
	if err := w.local.begin(); err != nil {
		return err
	}
	if removes || borrowers != nil {
		if err := w.seal(t); err != nil {
			return t.blame(err)
		}
	}
	err := w.writeWhole(t)
	if err == nil && borrowers != nil {
		err = w.writeBorrowers(t, borrowers)
	}
	if err == nil {
		err = w.send(t)
	}
	if err == nil && removes {
		err = w.remove(t)
	}
	return t.blame(err)
}

// writeWhole writes the delete signs, and after them the rows that have all their values.
func (w *writer) writeWhole(t *table) error {
	if t.replaces {
		sign := make(fields, len(t.Source.Columns))
		for _, old := range t.gone {
			for _, i := range t.identity {
				sign[i] = old[i]
			}
			if err := w.writeRow(t, sign, "\t1\n"); err != nil {
				return err
			}
		}
	}
	for _, r := range t.rows {
		if r.fields != nil && r.lender == nil {
			if err := w.writeLive(t, r.fields); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer) writeLive(t *table, values fields) error {
	if t.replaces {
		return w.writeRow(t, values, "\t0\n")
	}
	return w.writeRow(t, values, "\n")
}

func (w *writer) writeRow(t *table, values fields, ending string) error {
	if w.escaper == nil {
		w.escaper = format.NewWriter(nil, format.Defaults(format.Text))
	}
	for i, field := range values {
		if i > 0 {
			w.lines = append(w.lines, '\t')
		}
		if field.Form == replication.Given {
			w.lines = w.escaper.AppendField(w.lines, field.Text)
		} else {
			w.lines = append(w.lines, `\N`...)
		}
	}
	if w.lines = append(w.lines, ending...); len(w.lines) < linesBytes {
		return nil
	}
	return w.send(t)
}

func (w *writer) send(t *table) error {
	lines := w.lines
	if w.lines = lines[:0]; cap(lines) > 4*linesBytes {
		w.lines = nil
	}
	if len(lines) == 0 {
		return nil
	}
	return w.write(t, lines, t.replaces)
}

func (w *writer) writeCopied(t *table, chunk replication.Chunk) error {
	if err := w.write(t, chunk.Data, false); err != nil || !chunk.IsLast {
		return err
	}
	return w.seal(t)
}

// write opens the table's load if it has none. With hasSigns, each of its rows ends with the delete sign.
func (w *writer) write(t *table, text []byte, hasSigns bool) (err error) {
	if t.load == nil {
		load := &parse.Load{Table: w.local.nameOf(&t.Source), Format: format.Defaults(format.Text)}
		// A first line would lose a byte order mark that begins its value, so that line is a header.
		load.Format.Header, load.Format.Exact = format.SkipHeader, true
		for _, column := range t.Source.Columns {
			load.Columns = append(load.Columns, parse.LoadColumn{Name: parse.Ident{Text: column.Name}})
		}
		if hasSigns {
			load.Columns = append(load.Columns, parse.LoadColumn{Name: parse.Ident{Text: deleteSign}})
		}
		if t.load, err = w.local.Execute(load, nil); err != nil {
			return err
		}
		text = slices.Concat([]byte("header\n"), text)
	}
	return t.loadFailure(t.load.Write(text))
}

func (w *writer) seal(t *table) error {
	if t.load == nil {
		return nil
	}
	_, err := t.load.Finish()
	err = t.loadFailure(err)
	t.load.Close()
	t.load = nil
	return err
}

// loadFailure speaks of the bad row, and not of how many there are.
func (t *table) loadFailure(err error) error {
	if rejects := t.load.Tally().First; err != nil && len(rejects) > 0 {
		return rejects[0].Err
	}
	return err
}

// firstFailure looks behind an error that says only that the transaction has failed. One of the open loads has then caused that.
func (w *writer) firstFailure(err error) error {
	isConsequence := func(err error) bool { return inClass(err, "25", "34") }
	if !isConsequence(err) {
		return err
	}
	for _, t := range w.tables {
		if cause := w.seal(t); cause != nil && !isConsequence(cause) {
			return t.blame(cause)
		}
	}
	return sqlerr.New(sqlerr.SerializationFailure, "%w", err)
}

func (w *writer) truncate(t *table) error {
	t.clear()
	if err := cmp.Or(w.seal(t), w.local.begin()); err != nil {
		return t.blame(err)
	}
	return t.blame(w.local.runSQL("TRUNCATE " + w.local.spell(&t.Source)))
}
