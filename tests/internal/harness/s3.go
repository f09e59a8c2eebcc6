package harness

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/troupe-db/troupe/storage/s3"
	"github.com/troupe-db/troupe/storage/s3/s3client"
)

// The server knows these two pairs of keys. The second can only list and read.
const (
	S3Key, S3Secret             = "troupe-test", "troupe-test-secret"
	S3ReaderKey, S3ReaderSecret = "troupe-reader", "troupe-reader-secret"
	S3Bucket                    = "troupe"
)

const s3Identities = `{"identities": [
	{"name": "writer", "credentials": [{"accessKey": "` + S3Key + `", "secretKey": "` + S3Secret + `"}], "actions": ["Admin", "Read", "List", "Write"]},
	{"name": "reader", "credentials": [{"accessKey": "` + S3ReaderKey + `", "secretKey": "` + S3ReaderSecret + `"}], "actions": ["Read", "List"]}
]}`

// S3 is a real server with one bucket.
type S3 struct {
	// Addr is its host and port.
	Addr string
	// Core reaches it past the product's own client.
	Core *minio.Core

	prefixes atomic.Int64
}

// StartS3 serves SeaweedFS on loopback until the test ends. The variable SEAWEEDFS_BIN names the folder that has weed.
// It puts the keys in this process's environment, from which servers take them. It takes 15 s, so tests share one.
func StartS3(t testing.TB) *S3 {
	t.Helper()
	bin := os.Getenv("SEAWEEDFS_BIN")
	if bin == "" {
		t.Fatal("set SEAWEEDFS_BIN to the folder of SeaweedFS's program weed")
	}
	dir, ports := t.TempDir(), freePorts(t, 8)
	Check(t, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(s3Identities), 0o600))
	log, err := os.Create(filepath.Join(dir, "log"))
	Check(t, err)
	defer log.Close()
	cmd := exec.Command(filepath.Join(bin, "weed"), "-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.peers=none", "-master.volumeSizeLimitMB=1024", "-volume.max=100", "-volume.preStopSeconds=0", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0",
		"-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock")
	for i, part := range []string{"master", "volume", "filer", "s3"} {
		cmd.Args = append(cmd.Args, "-"+part+".port="+ports[2*i], "-"+part+".port.grpc="+ports[2*i+1])
		// It has no flag for these sockets, and a kill leaves them behind.
		t.Cleanup(func() { os.Remove("/tmp/seaweedfs-" + part + "-grpc-" + ports[2*i+1] + ".sock") })
	}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, []string{"HOME=" + dir, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}, log, log
	Check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	s := &S3{Addr: "127.0.0.1:" + ports[6]}
	s.Core, err = minio.NewCore(s.Addr, &minio.Options{Creds: credentials.NewStaticV4(S3Key, S3Secret, ""), Region: "us-east-1", MaxRetries: 1})
	Check(t, err)
	if err := s.awaitBucket(t.Context()); err != nil {
		output, _ := os.ReadFile(log.Name())
		t.Fatalf("SeaweedFS did not start: %v\n%s", err, output)
	}
	for name, value := range map[string]string{"AWS_ACCESS_KEY_ID": S3Key, "AWS_SECRET_ACCESS_KEY": S3Secret, "AWS_SESSION_TOKEN": "", "AWS_REGION": "us-east-1"} {
		Check(t, os.Setenv(name, value)) // t.Setenv would forbid parallel tests, which all set the same.
	}
	return s
}

func freePorts(t testing.TB, count int) (ports []string) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		Check(t, err)
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

// awaitBucket returns once the bucket takes objects promptly. The first one makes a volume, and
// SeaweedFS then holds all others up until it has run for 15 s. No flag shortens that.
func (s *S3) awaitBucket(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	makeBucket := func() error { return s.Core.MakeBucket(ctx, S3Bucket, minio.MakeBucketOptions{}) }
	put := func() error {
		_, err := s.Core.Client.PutObject(ctx, S3Bucket, "ready", strings.NewReader("x"), 1, minio.PutObjectOptions{})
		return err
	}
	for _, step := range []func() error{makeBucket, put, put} {
		for err := step(); err != nil; err = step() {
			if time.Sleep(50 * time.Millisecond); ctx.Err() != nil {
				return err
			}
		}
	}
	return nil
}

// NewURL returns that of an empty prefix.
func (s *S3) NewURL(testing.TB) string {
	return fmt.Sprintf("s3://%s/prefix-%d?endpoint=http://%s", S3Bucket, s.prefixes.Add(1), s.Addr)
}

// DialS3 returns the product's client for a URL, until the test ends.
func DialS3(t testing.TB, url string, timing s3client.Timing) (*s3client.Client, *s3client.Meters) {
	t.Helper()
	location, err := s3.ParseURL(url)
	Check(t, err)
	dialer := s3client.NewDialer(timing, slog.New(slog.DiscardHandler))
	t.Cleanup(dialer.Close)
	objects, err := dialer.Dial(location)
	Check(t, err)
	return objects, &dialer.Meters
}

// Names returns those of the objects and unfinished uploads at a URL, in order.
func (s *S3) Names(t testing.TB, url string) (names []string) {
	t.Helper()
	objects, _ := DialS3(t, url, s3client.DefaultTiming())
	found, err := objects.List(t.Context(), "")
	Check(t, err)
	for _, o := range found {
		names = append(names, o.Name)
	}
	return names
}
