package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// seaweedPrefix is where SeaweedFS is installed unless SEAWEEDFS_BIN names its folder. CI uses the same.
const seaweedPrefix = "/var/tmp/troupe-seaweedfs"

const (
	storeKey, storeSecret = "troupe-bench", "troupe-bench-secret"
	storeIdentities       = `{"identities": [{"name": "bench", "credentials": [{"accessKey": "` + storeKey + `", "secretKey": "` + storeSecret + `"}], "actions": ["Admin"]}]}`
)

// seaweed is an S3 server on loopback, with one bucket.
type seaweed struct {
	process *exec.Cmd
	address string
}

// startSeaweed serves what dir has kept. The caller calls stop, unless there is an error.
func startSeaweed(ctx context.Context, dir string) (*seaweed, error) {
	bin := os.Getenv("SEAWEEDFS_BIN")
	if bin == "" {
		bin = filepath.Join(seaweedPrefix, "bin")
		if _, err := os.Stat(bin); err != nil {
			progress("installing SeaweedFS")
			if err := runQuietly(exec.CommandContext(ctx, "micromamba", "create", "-qy", "-p", seaweedPrefix, "-c", "conda-forge", "seaweedfs")); err != nil {
				return nil, err
			}
		}
	}
	ports, err := keptPorts(dir, 8)
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(storeIdentities), 0o600)); err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	process := exec.CommandContext(ctx, filepath.Join(bin, "weed"), "-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.peers=none", "-master.volumeSizeLimitMB=1024", "-volume.max=100", "-volume.preStopSeconds=0", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0",
		"-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock")
	for i, part := range []string{"master", "volume", "filer", "s3"} {
		process.Args = append(process.Args, "-"+part+".port="+ports[2*i], "-"+part+".port.grpc="+ports[2*i+1])
	}
	process.Dir, process.Env, process.Stdout, process.Stderr = dir, []string{"HOME=" + dir, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}, log, log
	if err := process.Start(); err != nil {
		return nil, err
	}
	s := &seaweed{process, "127.0.0.1:" + ports[6]}
	if err := eventually(ctx, func() error { return s.makeBucket(ctx, "127.0.0.1:"+ports[4]) }); err != nil {
		s.stop()
		return nil, fmt.Errorf("SeaweedFS did not start, as %s may tell: %w", log.Name(), err)
	}
	return s, nil
}

// makeBucket stores an object through the filer, which asks for no signature.
func (s *seaweed) makeBucket(ctx context.Context, filer string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, "http://"+filer+"/buckets/troupe/ready", strings.NewReader("x"))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	if response.Body.Close(); response.StatusCode >= http.StatusMultipleChoices {
		return errors.New(response.Status)
	}
	conn, err := net.Dial("tcp", s.address)
	if err != nil {
		return err
	}
	return conn.Close()
}

func (s *seaweed) url(prefix string) string {
	return fmt.Sprintf("s3://troupe/%s?endpoint=http://%s", prefix, s.address)
}

func (s *seaweed) stop() {
	_ = s.process.Process.Signal(syscall.SIGKILL)
	_ = s.process.Wait()
}

// keptPorts returns ports that were free when a folder was made, since what it keeps may name them.
func keptPorts(dir string, count int) (ports []string, _ error) {
	path := filepath.Join(dir, "ports")
	if text, err := os.ReadFile(path); err == nil {
		return strings.Fields(string(text)), nil
	}
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	return ports, os.WriteFile(path, []byte(strings.Join(ports, " ")), 0o644)
}

// eventually tries for a minute.
func eventually(ctx context.Context, try func() error) (err error) {
	for deadline := time.Now().Add(time.Minute); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if err = try(); err == nil {
			return nil
		}
	}
	return errors.Join(err, ctx.Err())
}
