package pins

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/tests/internal/harness"
	"github.com/troupe-db/troupe/wire/kafka"
	"github.com/troupe-db/troupe/wire/web"
)

var add = flag.String("add", "", "keep the pin that the scripts make, under this new name")

// It runs without -add too, so that the scripts still work when the next pin is due.
func TestTheScriptsMakeAPin(t *testing.T) {
	t.Parallel()
	pin := t.TempDir()
	b := startBuilder(t)
	for _, statement := range readScript(t, "build.sql") {
		b.run(strings.ReplaceAll(statement, "$broker", b.broker.ListenAddrs()[0]))
	}
	// The folder is taken from under a running node, as a crash would leave it.
	pack(t, b.config.DataDir, filepath.Join(pin, "data.zip"))
	b.cloud.save(t, filepath.Join(pin, "cold.zip"))
	contents := b.recordTables() + b.record(readScript(t, "contents.sql"))
	place := t.TempDir()
	b.query("BACKUP TO 'file://" + place + "'")
	pack(t, place, filepath.Join(pin, "backup.zip"))
	b.stop()

	n := open(t, pin)
	n.expect("after the crash", contents)
	n.onEveryTable("ADMIN CHECK TABLE")
	uses := n.record(readScript(t, "uses.sql")) + n.recordTables()
	harness.Check(t, os.WriteFile(filepath.Join(pin, "contents.txt"), []byte(contents), 0o644))
	harness.Check(t, os.WriteFile(filepath.Join(pin, "uses.txt"), []byte(uses), 0o644))
	pinMember(t, pin)
	checkMember(t, pin)
	if *add != "" && !t.Failed() {
		kept := filepath.Join(pinsDir, *add)
		harness.Check(t, os.Mkdir(kept, 0o755))
		harness.Check(t, os.CopyFS(kept, os.DirFS(pin)))
	}
}

var remarks = regexp.MustCompile(`(?m)^(--.*)?\n`)

func readScript(t *testing.T, name string) []string {
	text := remarks.ReplaceAllString(read(t, filepath.Join("testdata", name)), "")
	return strings.Split(strings.TrimSuffix(text, ";\n"), ";\n")
}

// pack writes a folder's files. A zip keeps no modes that matter, and is a file system to the standard library.
func pack(t *testing.T, dir, path string) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestCompression) })
	harness.Check(t, errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close()))
	harness.Check(t, os.WriteFile(path, packed.Bytes(), 0o644))
}

// builder runs build.sql.
type builder struct {
	*node
	broker *kfake.Cluster
	cloud  cloud
	// stopJobs ends the running of Kafka jobs.
	stopJobs func()
}

func startBuilder(t *testing.T) *builder {
	limits := supervision.DefaultLimits()
	// A few hundred rows then make a file, which a merge may link.
	limits.SmallWriteBytes, limits.Merge.LinkRows, limits.Janitor = 1<<10, 300, 100*time.Millisecond
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "events"))
	harness.Check(t, err)
	t.Cleanup(broker.Close)
	b := &builder{broker: broker, cloud: newCloud()}
	b.node = startNode(t, supervision.Config{DataDir: t.TempDir(), Limits: limits, DialS3: b.cloud.dial}, writtenAt)
	jobs := kafka.Start(b.Node, b.config.Logger, kafka.DefaultTiming())
	b.stopJobs = sync.OnceFunc(jobs.Close)
	t.Cleanup(b.stopJobs)
	return b
}

func (b *builder) run(statement string) {
	t := b.t
	command, rest, _ := strings.Cut(statement, " ")
	options, query, _ := strings.Cut(rest, "| ")
	switch command {
	case `\exec`:
		for _, sql := range b.query(rest) {
			b.query(sql)
		}
	case `\stream`:
		b.stream(strings.Fields(options), b.query(query))
	case `\produce`:
		b.produce(b.query(query))
	case `\subscribe`:
		b.subscribe(rest)
	case `\until`:
		harness.Eventually(t, func() error {
			if answer := b.ask(rest); answer != "t" {
				return fmt.Errorf("%s: %s", rest, answer)
			}
			return nil
		})
	case `\open`:
		harness.Query(t, b.connect("troupe", superuserPassword), rest)
	case `\aside`:
		b.connect("troupe", superuserPassword).Exec(t.Context(), rest)
	case `\restart`:
		b.stopJobs()
		b.restart()
	case `\reclaim`:
		b.reclaim(rest)
	default:
		b.query(command + " " + rest)
	}
}

func (b *builder) stream(options, lines []string) {
	listener := listen(b.t)
	server := web.Admission{}.Serve(listener, b.Node, b.config.Logger)
	defer server.Close()
	url := fmt.Sprintf("http://%s/api/troupe/%s/_stream_load", listener.Addr(), options[0])
	request, err := http.NewRequest(http.MethodPut, url, strings.NewReader(strings.Join(lines, "\n")))
	harness.Check(b.t, err)
	request.Close = true
	request.SetBasicAuth("troupe", superuserPassword)
	for _, option := range options[1:] {
		name, value, _ := strings.Cut(option, "=")
		request.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	harness.Check(b.t, err)
	defer response.Body.Close()
	if reply, _ := io.ReadAll(response.Body); !bytes.Contains(reply, []byte(`"Success"`)) {
		b.t.Fatalf("%s: %s", options, reply)
	}
}

func (b *builder) produce(values []string) {
	client, err := kgo.NewClient(kgo.SeedBrokers(b.broker.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DisableClientMetrics())
	harness.Check(b.t, err)
	defer client.Close()
	for i, value := range values {
		harness.Check(b.t, client.ProduceSync(b.t.Context(), &kgo.Record{Topic: "events", Partition: int32(i % 2), Value: []byte(value)}).FirstErr())
	}
}

// reclaim stops the timers before the janitor comes to apply the log, and so before anything else could change the folder.
func (b *builder) reclaim(drop string) {
	written := len(b.WrittenTablets())
	b.query(drop)
	harness.Eventually(b.t, func() error {
		if len(b.WrittenTablets()) >= written {
			return errors.New("no tablet was forgotten")
		}
		return nil
	})
	b.host.stopped.Store(true)
}
