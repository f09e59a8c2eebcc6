package web

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/format/compress"
	"github.com/troupe-db/troupe/internal/format/files"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/supervision"
)

type inferReply struct {
	Format  string            `json:"format"`
	Columns []shownColumn     `json:"columns"`
	Rows    [][]*string       `json:"rows"`
	Headers map[string]string `json:"headers"`
}

// infer says what table a client's file makes, and how to load it.
func (q *request) infer() reply {
	if err := q.logIn(); err != nil {
		return errorReply(err)
	}
	sample, options, err := q.readSample()
	if err != nil {
		return errorReply(err)
	}
	data, release, err := q.readBody(files.SampleBytes, "Send the start of the file, or the end of a Parquet file, and give its whole size.")
	if err != nil {
		return errorReply(err)
	}
	defer release()
	sample.Data, sample.SizeBytes = data, cmp.Or(sample.SizeBytes, int64(len(data)))
	var preview *files.Preview
	err = q.connected(cmp.Or(q.URL.Query().Get("database"), catalog.FirstDatabase), nil, goneGrace, func(session *supervision.Session) (err error) {
		preview, err = session.Infer(sample, options)
		return err
	})
	if err != nil {
		return errorReply(err)
	}
	return lineReply(http.StatusOK, newInferReply(preview, options))
}

// readSample leaves the data out.
func (q *request) readSample() (sample files.Sample, options []parse.FileOption, err error) {
	given, err := q.parameters("name", "size", "options", "database")
	if err != nil {
		return sample, nil, err
	} else if sample.Name = given.Get("name"); sample.Name == "" {
		return sample, nil, invalid("the parameter name is required").WithHint("Give the file's name, as in /api/infer?name=trips.csv.")
	}
	if size := given.Get("size"); size != "" {
		if sample.SizeBytes, err = strconv.ParseInt(size, 10, 64); err != nil || sample.SizeBytes < 0 {
			return sample, nil, invalid("size must be a number of bytes, not %.100q", size)
		}
	}
	options, err = parse.ParseFileOptions(given.Get("options"))
	return sample, options, err
}

// newInferReply has headers that are all ASCII, since a browser can send no UTF-8 there.
func newInferReply(preview *files.Preview, options []parse.FileOption) inferReply {
	function := string(preview.Function)
	r := inferReply{Format: strings.TrimPrefix(function, "read_"), Rows: preview.Rows, Headers: map[string]string{"format": function}}
	for _, c := range preview.Columns {
		r.Columns = append(r.Columns, shownColumn{c.Name, c.Type.String()})
	}
	if preview.Codec != compress.None {
		r.Headers["compress_type"] = preview.Codec.String()
	}
	if options != nil {
		r.Headers["read_options"] = parse.SpellFileOptions(options)
	}
	return r
}
