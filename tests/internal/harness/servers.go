//go:build unix

package harness

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// ClusterSecret is that of all Servers.
const ClusterSecret = "the secret of the tests' clusters"

// Servers is a cluster of real processes.
type Servers struct {
	Nodes []*Server

	t     testing.TB
	flags []string
}

// Server is one of Servers, through all its starts. It keeps its folder and its addresses.
type Server struct {
	// Process is that of the last start.
	*Process
	Address, PG, DataDir, Secret string

	cluster *Servers
	flags   []string
}

// StartServers starts so many nodes on a store, and waits until each owns tablets. All get the flags.
func StartServers(t testing.TB, store string, nodes int, flags ...string) *Servers {
	t.Helper()
	s := &Servers{t: t, flags: append([]string{"--store", store, "--memory", "256MiB", "--threads", "2"}, flags...)}
	for i := range nodes {
		if i == 0 {
			s.New().Start()
		} else {
			s.New().Launch("--join", s.Nodes[0].Address)
		}
	}
	for _, n := range s.Nodes[min(1, nodes):] {
		n.AwaitReady()
	}
	if nodes > 0 {
		s.Settle(nodes)
	}
	return s
}

// New adds a node that has not started yet. It gets the flags at each start.
func (s *Servers) New(flags ...string) *Server {
	n := &Server{Address: FreeAddress(s.t), PG: FreeAddress(s.t), DataDir: s.t.TempDir(), Secret: ClusterSecret, cluster: s, flags: flags}
	s.Nodes = append(s.Nodes, n)
	return n
}

// lastPort counts through ports below those that the system hands out, so that none is taken while its server is down.
var lastPort atomic.Uint32

func init() { lastPort.Store(rand.Uint32N(1 << 20)) }

// FreeAddress returns one on loopback where nothing listens.
func FreeAddress(t testing.TB) (address string) {
	Eventually(t, func() error {
		address = fmt.Sprint("127.0.0.1:", 20_000+lastPort.Add(1)%12_000)
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		return listener.Close()
	})
	return address
}

// ask returns the rows that the first node which runs gives.
func (s *Servers) ask(sql string) ([]string, error) {
	first := s.Nodes[slices.IndexFunc(s.Nodes, (*Server).isRunning)]
	conn, err := pgconn.Connect(s.t.Context(), first.URL())
	if err != nil {
		return nil, err
	}
	defer conn.Close(s.t.Context())
	result := conn.ExecParams(s.t.Context(), sql, nil, nil, nil, nil).Read()
	return Lines(result.Rows), result.Err
}

// Settle waits until just so many nodes are alive, and each owns tablets.
func (s *Servers) Settle(nodes int) {
	s.t.Helper()
	Eventually(s.t, func() error {
		owners, err := s.ask("SELECT tablet_groups > 0 FROM sys.nodes WHERE alive")
		if err == nil && !slices.Equal(owners, slices.Repeat([]string{"t"}, nodes)) {
			err = fmt.Errorf("want %d nodes that are alive and own tablets, and have %v", nodes, owners)
		}
		return err
	})
}

// Leader waits until there is one.
func (s *Servers) Leader() (leader *Server) {
	s.t.Helper()
	Eventually(s.t, func() error {
		addresses, err := s.ask("SELECT node FROM sys.nodes WHERE role = 'leader' AND alive")
		for _, leader = range s.Nodes {
			if slices.Contains(addresses, leader.Address) && leader.isRunning() {
				return nil
			}
		}
		return errors.Join(errors.New("no node leads"), err)
	})
	return leader
}

// Others returns all nodes but one.
func (s *Servers) Others(n *Server) []*Server {
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(other *Server) bool { return other == n })
}

// Launch starts the process, with some flags for this start only.
func (n *Server) Launch(flags ...string) *Server {
	n.cluster.t.Helper()
	own := []string{"--data", n.DataDir, "--cluster", n.Address, "--pg", n.PG}
	cmd := exec.Command(binary, slices.Concat(own, n.cluster.flags, n.flags, flags)...)
	cmd.Env = []string{"TROUPE_CLUSTER_SECRET=" + n.Secret}
	n.Process = launch(n.cluster.t, cmd)
	return n
}

// Start is Launch and then AwaitReady.
func (n *Server) Start(flags ...string) *Server {
	n.cluster.t.Helper()
	n.Launch(flags...).AwaitReady()
	return n
}

func (n *Server) isRunning() bool {
	if n.Process == nil {
		return false
	}
	select {
	case <-n.exited:
		return false
	default:
		return true
	}
}

// URL is for clients that must outlast the node's failures.
func (n *Server) URL() string { return "postgres://troupe@" + n.PG + "/troupe?sslmode=disable" }

// Connect opens a connection as the superuser.
func (n *Server) Connect() *pgconn.PgConn {
	n.cluster.t.Helper()
	return Connect(n.cluster.t, n.PG)
}

// Pause freezes the process, until Resume.
func (n *Server) Pause()  { Check(n.t, n.cmd.Process.Signal(syscall.SIGSTOP)) }
func (n *Server) Resume() { Check(n.t, n.cmd.Process.Signal(syscall.SIGCONT)) }

// Wipe empties the folder of a node that has stopped.
func (n *Server) Wipe() { Check(n.t, os.RemoveAll(n.DataDir)) }
