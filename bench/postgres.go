package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// postgresPrefix is where PostgreSQL is installed unless POSTGRES_BIN names its programs. CI uses the same.
const postgresPrefix = "/var/tmp/troupe-postgresql-18"

// postgresSettings hold a workload's tables in memory, keep checkpoints out of its rounds, and start a subscription's
// worker again without the usual wait of up to five seconds.
var postgresSettings = []string{
	"--shared_buffers=2GB", "--max_wal_size=8GB", "--checkpoint_timeout=1h", "--wal_retrieve_retry_interval=10ms", "--log_min_messages=fatal",
}

// postgres is the peer of point and mirror, and the latter's source.
type postgres struct {
	bin, dir string
	// owner is nil unless this is root, as whom it does not run.
	owner *syscall.Credential
	// settings are further ones for each start.
	settings []string

	process *exec.Cmd
	port    int
	wire
	version string
}

func newPostgres(ctx context.Context, c config, dir string) (engine, error) {
	p := &postgres{bin: os.Getenv("POSTGRES_BIN"), dir: dir}
	if p.bin == "" {
		p.bin = filepath.Join(postgresPrefix, "bin")
		if _, err := os.Stat(p.bin); err != nil {
			progress("installing PostgreSQL")
			if err := runQuietly(exec.CommandContext(ctx, "micromamba", "create", "-qy", "-p", postgresPrefix, "-c", "conda-forge", "postgresql=18")); err != nil {
				return nil, err
			}
		}
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		if err := errors.Join(p.giveToNobody(), os.Chmod(c.scratchDir, 0o755)); err != nil {
			return nil, err
		}
	}
	return p, runQuietly(p.command(ctx, "initdb", "-U", "troupe", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"))
}

func runQuietly(process *exec.Cmd) error {
	if output, err := process.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", process, err, output)
	}
	return nil
}

func (p *postgres) giveToNobody() error {
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	p.owner = new(syscall.Credential)
	if _, err := fmt.Sscan(nobody.Uid+" "+nobody.Gid, &p.owner.Uid, &p.owner.Gid); err != nil {
		return err
	}
	return os.Chown(p.dir, int(p.owner.Uid), int(p.owner.Gid))
}

func (p *postgres) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	process := exec.CommandContext(ctx, filepath.Join(p.bin, program), append([]string{"-D", p.dir}, args...)...)
	process.Dir, process.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.owner}
	process.Cancel = func() error { return process.Process.Signal(syscall.SIGQUIT) } // This ends its children too.
	return process
}

func (p *postgres) about() string { return p.version }

func (p *postgres) pid() int { return p.process.Process.Pid }

func (p *postgres) start(ctx context.Context) error {
	// It cannot pick a port itself.
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	address := listener.Addr().(*net.TCPAddr)
	process := p.command(ctx, "postgres", slices.Concat([]string{"-h", "127.0.0.1", "-k", "", "-p", strconv.Itoa(address.Port)}, postgresSettings, p.settings)...)
	process.Stderr = os.Stderr
	if err := errors.Join(listener.Close(), process.Start()); err != nil {
		return err
	}
	p.process, p.port = process, address.Port
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(250 * time.Millisecond) {
		if err := p.open(ctx, address.String(), "postgres"); err == nil {
			break
		} else if ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
	p.version, err = queryText(ctx, p, "SELECT current_setting('server_version') || ', shared_buffers ' || current_setting('shared_buffers')")
	return err
}

// stop returns the peak of the first process alone.
func (p *postgres) stop() (int64, error) {
	process := p.process
	p.process = nil
	p.close()
	if process == nil {
		return 0, nil
	}
	return finish(process, func() error { return process.Process.Signal(syscall.SIGINT) })
}

func (p *postgres) settle(ctx context.Context) error {
	return execute(ctx, p, "VACUUM (FREEZE, ANALYZE)", "CHECKPOINT", "CREATE EXTENSION IF NOT EXISTS pg_prewarm",
		"SELECT pg_prewarm(oid) FROM pg_class WHERE relnamespace = 'public'::regnamespace")
}

func (p *postgres) createKeyed(context.Context, string, string, string) error {
	return errors.ErrUnsupported
}

func (p *postgres) stream(context.Context, string, string, string) (int64, time.Duration, error) {
	return 0, 0, errors.ErrUnsupported
}

func (p *postgres) upsert(context.Context, string, string) (int64, time.Duration, error) {
	return 0, 0, errors.ErrUnsupported
}
