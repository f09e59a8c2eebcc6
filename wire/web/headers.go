package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/troupe-db/troupe/internal/format"
	"github.com/troupe-db/troupe/internal/format/compress"
	"github.com/troupe-db/troupe/internal/format/files"
	"github.com/troupe-db/troupe/internal/sql/parse"
	"github.com/troupe-db/troupe/internal/sql/settings"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/supervision"
)

// maxTimeoutSeconds is Doris's.
const maxTimeoutSeconds = 259200

var (
	// hints tune Doris, and change no row.
	hints = []string{
		"cloud_cluster", "compute_group", "enable_profile", "exec_mem_limit", "load_stream_per_node",
		"load_to_single_tablet", "memtable_on_sink_node", "send_batch_parallelism",
	}
	refused = []string{"auth_code", "sql", "wal_id"}
	// commonHeaders are those that clients and proxies add, and that have no hyphen to tell them from a misspelt option.
	commonHeaders = []string{
		"accept", "authorization", "b3", "baggage", "connection", "cookie", "date", "expect", "forwarded",
		"pragma", "priority", "te", "traceparent", "tracestate", "upgrade", "via",
	}
)

// order is what the headers of a load ask for.
type order struct {
	supervision.Stream
	comment string
	startup []settings.Setting
	timeout time.Duration
	// group is set if the reply is to be that of a group commit. Every small load shares a sync.
	group   bool
	notices []string
}

func newOrder() *order { return &order{Stream: supervision.Stream{Load: parse.NewLoad(parse.Name{})}} }

// readOrder returns an order even with an error, since the reply repeats some of it.
func readOrder(r *http.Request) (*order, error) {
	o := newOrder()
	var first error
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		first = cmp.Or(first, o.take(strings.ToLower(name), r.Header[name]))
	}
	first = cmp.Or(first, o.checkGroup(r), o.checkReader(r))
	o.nameLoad()
	if first == nil && r.ContentLength == 0 && r.Header.Get("Content-Length") == "" {
		return o, invalid("a load needs a body, with a Content-Length or in chunks")
	}
	return o, first
}

func invalid(layout string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, layout, args...)
}

// take passes over an empty value, as Doris does.
func (o *order) take(name string, values []string) error {
	for i, value := range values {
		if value == "" || i > 0 && value == values[0] {
			continue
		}
		known, err := o.set(name, value)
		switch {
		case known && !utf8.ValidString(value):
			return invalid("the header %s is not UTF-8", name).WithHint(`Write such bytes of a delimiter as \xA7.`)
		case err != nil:
			return err
		case known && i > 0:
			return invalid("the header %s is given twice", name)
		case !known && !strings.Contains(name, "-") && !slices.Contains(commonHeaders, name):
			o.notices = append(o.notices, fmt.Sprintf("the header %s is unknown, and has no effect", name))
		case !known && isOption(underscored(name)):
			o.notices = append(o.notices, fmt.Sprintf("the header %s has no effect: the option is spelt %s", name, underscored(name)))
		}
	}
	return nil
}

func underscored(name string) string { return strings.ReplaceAll(name, "-", "_") }

func isOption(name string) bool {
	known, _ := newOrder().set(name, "")
	return known
}

func (o *order) set(name, value string) (known bool, err error) {
	switch name {
	case "label":
		o.Load.Label = value
	case "format":
		if function := strings.ToLower(value); parse.ReadsFiles(function) {
			o.Reader = files.Function(function)
			return true, nil
		}
		return o.Load.Set(name, value)
	case "read_options":
		o.ReaderOptions, err = parse.ParseFileOptions(value)
	case "comment":
		o.comment = value
	case "two_phase_commit":
		o.Load.Precommit, err = format.BoolOption(name, value)
	case "group_commit":
		if o.group = strings.EqualFold(value, "sync_mode") || strings.EqualFold(value, "async_mode"); !o.group && !strings.EqualFold(value, "off_mode") {
			err = invalid("group_commit must be sync_mode, async_mode or off_mode, not %.100q", value)
		}
	case "compress_type", "content-encoding":
		err = o.setCodec(value)
	case "timeout":
		err = o.setTimeout(value)
	case "timezone", "time_zone":
		o.startup = append(o.startup, settings.Setting{Name: "TimeZone", Value: settings.DorisZone(value)})
	case "negative":
		if negative, err := format.BoolOption(name, value); err != nil || !negative {
			return true, err
		}
		err = sqlerr.Unsupported("the header negative").WithHint("Negate the values in the header columns.")
	default:
		return o.setOther(name, value)
	}
	return true, err
}

func (o *order) setOther(name, value string) (known bool, err error) {
	switch {
	case slices.Contains(refused, name):
		return true, sqlerr.Unsupported("the header %s", name)
	case slices.Contains(hints, name):
		o.notices = append(o.notices, fmt.Sprintf("the header %s has no effect in Troupe", name))
		return true, nil
	default:
		return o.Load.Set(name, value)
	}
}

// setCodec takes two headers that name one codec to mean one layer of it. That is what Flink sends.
func (o *order) setCodec(name string) error {
	codec, err := compress.Named(name)
	switch {
	case err != nil || codec == compress.None:
		return err
	case o.Codec != compress.None && o.Codec != codec:
		return invalid("compress_type and Content-Encoding name different codecs").WithHint("Compress the body once.")
	}
	o.Codec = codec
	return nil
}

func (o *order) setTimeout(value string) error {
	seconds, err := strconv.Atoi(value)
	if err != nil || seconds < 1 || seconds > maxTimeoutSeconds {
		return invalid("timeout must be 1 to %d seconds, not %.100q", maxTimeoutSeconds, value)
	}
	o.timeout = time.Duration(seconds) * time.Second
	o.Load.Lifetime = o.timeout
	o.startup = append(o.startup, settings.Setting{Name: "statement_timeout", Value: strconv.Itoa(seconds) + "s"})
	return nil
}

// checkGroup applies Doris's rules. That lets a chunked body have a label, because Flink always sends one.
func (o *order) checkGroup(r *http.Request) error {
	l := o.Load
	o.group = o.group && r.ContentLength != 0 && !l.Precommit && l.Update == parse.Upsert && l.Partitions == nil
	if o.group && l.Label != "" && r.ContentLength > 0 {
		return invalid("label and group_commit can't be set at the same time")
	}
	return nil
}

// checkReader keeps the options of Doris's formats apart from those of read_csv and its kin.
func (o *order) checkReader(r *http.Request) error {
	if o.Reader == "" && o.ReaderOptions != nil {
		return invalid("read_options requires the format read_csv, read_json or read_parquet")
	} else if o.Reader == "" {
		return nil
	}
	for _, header := range slices.Sorted(maps.Keys(r.Header)) {
		name := strings.ToLower(header)
		if known, _ := new(format.Options).Set(name, ""); known && name != "format" && r.Header.Get(header) != "" {
			return sqlerr.Unsupported("the header %s with the format %s", name, o.Reader).WithHint("Give the options of %s in the header read_options.", o.Reader)
		}
	}
	return nil
}

// nameLoad generates a label if none is given. It is stored only where a commit must find it, or it would crowd out those that clients rely on.
func (o *order) nameLoad() {
	if o.ShownLabel = o.Load.Label; o.ShownLabel != "" {
		return
	}
	if o.ShownLabel = uuid.NewString(); o.group {
		o.ShownLabel = "group_commit_" + o.ShownLabel
	} else if o.Load.Precommit {
		o.Load.Label = o.ShownLabel
	}
}
