package source

import (
	"io"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/sqlerr"
)

// snapshot implements replication.Snapshot.
type snapshot struct {
	*link
	state  *State
	survey *replication.Survey

	width   int
	waiting []*replication.Published
	// running have what is left of each table's text.
	running []replication.Chunk
	lent    []byte
}

func (c session) Snapshot([]string) (replication.Snapshot, error) {
	defer c.lock()()
	l, err := c.open(c.ctx, "a snapshot")
	if err != nil {
		return nil, err
	}
	state := c.server.last()
	return &snapshot{link: l, state: state, survey: state.survey()}, nil
}

func (s *snapshot) Survey() *replication.Survey { return s.survey }

func (s *snapshot) Copy(tables []*replication.Published, width int) {
	s.waiting, s.width = tables, width
}

func (s *snapshot) Next() (replication.Chunk, error) {
	defer s.lock()()
	if clear(s.lent); len(s.waiting)+len(s.running) == 0 {
		return replication.Chunk{}, io.EOF
	} else if err := s.call(); err != nil {
		return replication.Chunk{}, err
	}
	for ; len(s.waiting) > 0 && len(s.running) < s.width; s.waiting = s.waiting[1:] {
		p := s.waiting[0]
		then, now := s.state.Table(p.Name), s.server.last().Table(p.Name)
		if !now.stillHas(then) {
			return replication.Chunk{Table: p}, sqlerr.New(sqlerr.SerializationFailure, "table %s has changed since the snapshot", p.Name)
		}
		s.running = append(s.running, replication.Chunk{Table: p, Data: then.text()})
	}
	chance := s.server.chance
	i := chance.IntN(len(s.running))
	chunk := s.running[i]
	if end := 1 + chance.IntN(400); end < len(chunk.Data) {
		chunk.Data, s.running[i].Data = chunk.Data[:end:end], chunk.Data[end:]
	} else {
		chunk.IsLast, s.running = true, slices.Delete(s.running, i, i+1)
	}
	s.lent = chunk.Data
	return chunk, nil
}

// stillHas reports whether an earlier version can be read from this one's files, by the names that its columns had.
func (t *Table) stillHas(earlier *Table) bool {
	return slices.Equal(t.parts[:min(len(t.parts), len(earlier.parts))], earlier.parts) && !slices.ContainsFunc(earlier.columns, func(c column) bool {
		at := t.column(c.Name)
		return at < 0 || t.columns[at].Number != c.Number
	})
}

var escapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`)

// text returns the rows as COPY gives them.
func (t *Table) text() (text []byte) {
	for _, r := range t.rows {
		for _, c := range t.columns {
			if value, has := r.values[c.Number]; has {
				text = append(text, escapes.Replace(value)+"\t"...)
			} else {
				text = append(text, `\N`+"\t"...)
			}
		}
		text[len(text)-1] = '\n'
	}
	return text
}
