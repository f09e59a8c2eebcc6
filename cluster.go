package troupe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/troupe-db/troupe/internal/pack"
	"github.com/troupe-db/troupe/supervision"
	"github.com/troupe-db/troupe/wire/mesh"
)

// Role says whether a node of a cluster votes. Both kinds own tablets, and take any statement.
type Role string

const (
	// Follower votes, and may come to lead.
	Follower Role = "follower"
	// Observer does not, so the cluster commits without waiting for it.
	Observer Role = "observer"
)

const (
	// joinPatience lets nodes be started together, in any order.
	joinPatience = 15 * time.Second
	// A start that waits asks its peers each probePause, and says why it waits after firstReport and then each reportPause.
	probePause, firstReport, reportPause = 100 * time.Millisecond, 2 * time.Second, 10 * time.Second
)

// checkCluster refuses options that do not fit together.
func (c Config) checkCluster() error {
	switch {
	case c.Role != "" && c.Role != Follower && c.Role != Observer:
		return fmt.Errorf("there is no role %q: give follower or observer", c.Role)
	case c.ClusterAddr == "" && (c.JoinAddr != "" || c.Role != ""):
		return errors.New("a node that joins a cluster or has a role needs an address of its own: give --cluster, or Config.ClusterAddr in a Go program")
	case c.ClusterAddr == "":
		return nil
	case c.Store == "":
		return errors.New("the nodes of a cluster share their files in S3: give --store, or Config.Store in a Go program")
	case c.ClusterSecret == "":
		return errors.New("the nodes of a cluster need a secret: set TROUPE_CLUSTER_SECRET, or Config.ClusterSecret in a Go program")
	case c.JoinAddr == "":
		return checkNodeAddress(c.ClusterAddr)
	case c.JoinAddr == c.ClusterAddr:
		return fmt.Errorf("a node cannot join itself at %s: name another member, or none to found a cluster", c.JoinAddr)
	case c.RestoreFrom != "":
		return errors.New("a node that joins gets its data from the cluster: restore on the first node only, which founds it")
	}
	return cmp.Or(checkNodeAddress(c.ClusterAddr), checkNodeAddress(c.JoinAddr))
}

func checkNodeAddress(address string) error {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" || net.ParseIP(host).IsUnspecified() {
		return fmt.Errorf("other nodes cannot call %q: give one host and a fixed port, such as 10.0.0.1:7000", address)
	}
	return nil
}

// openMesh returns nil on one node.
func (in *Instance) openMesh() (*supervision.Cluster, error) {
	c := in.config
	if c.ClusterAddr == "" {
		return nil, nil
	}
	key, err := mesh.NewKey(c.ClusterSecret)
	if err != nil {
		return nil, err
	}
	terms := fmt.Sprintf("storage format %d and messages %016x", FormatVersion(), pack.Fingerprint())
	if in.mesh, err = mesh.Listen(mesh.Config{Address: c.ClusterAddr, Key: key, Terms: terms, Logger: c.Logger}); err != nil {
		return nil, fmt.Errorf("cannot serve the cluster: %w", err)
	}
	// A node that joined and then failed for a taken port would count against the majority.
	for _, address := range []string{c.PGAddr, c.HTTPAddr} {
		if address != "" {
			listener, err := net.Listen("tcp", address)
			if err != nil {
				return nil, fmt.Errorf("cannot serve clients: %w", err)
			}
			defer listener.Close()
		}
	}
	return &supervision.Cluster{Address: c.ClusterAddr, Join: c.JoinAddr, Observer: c.Role == Observer, Network: in.mesh}, nil
}

// reachMember comes before a newcomer touches its folder or the store, which the founder may have yet to claim.
func (in *Instance) reachMember(ctx context.Context) error {
	if in.config.JoinAddr == "" || !supervision.IsNew(in.config.DataDir) {
		return nil
	}
	for v := in.newVigil(nil); ; {
		if isReached, err := v.look(ctx); isReached || err != nil {
			return err
		}
		pause(ctx)
	}
}

// enterCluster returns once the node serves, or cannot come to.
func (in *Instance) enterCluster(ctx context.Context) (err error) {
	in.mesh.DeliverTo(in.node.Deliver)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	answer := make(chan error, 1)
	in.watchers.Go(func() {
		err := in.node.AwaitAdmission()
		answer <- err
		if stop(); err == nil && in.node.AwaitRemoval() {
			close(in.dismissed)
		}
	})
	for v := in.newVigil(in.node.Peers()); err == nil; _, err = v.look(ctx) {
		pause(ctx)
	}
	select {
	case err = <-answer:
	default:
	}
	return err
}

func pause(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(probePause):
	}
}

// vigil watches the peers of a node that waits to be admitted. The node itself hears nothing from one that refuses it.
type vigil struct {
	*Instance
	peers                 []string
	isJoining             bool
	lastAlive, nextReport time.Time
}

func (in *Instance) newVigil(peers []string) *vigil {
	v := &vigil{Instance: in, peers: peers, lastAlive: time.Now(), nextReport: time.Now().Add(firstReport)}
	if v.isJoining = len(peers) == 0 && in.config.JoinAddr != ""; v.isJoining {
		v.peers = []string{in.config.JoinAddr}
	}
	return v
}

// look reports whether any peer takes this node's frames. An error says that the wait is in vain, or that ctx has ended.
func (v *vigil) look(ctx context.Context) (isReached bool, _ error) {
	failures := v.probe(ctx)
	cause := errors.Join(failures...)
	if isReached = len(failures) < len(v.peers); isReached || errors.Is(cause, mesh.ErrStarting) {
		v.lastAlive = time.Now()
	}
	_, isRefused := errors.AsType[mesh.Refusal](cause)
	switch silence := time.Since(v.lastAlive); {
	case ctx.Err() != nil:
		return false, fmt.Errorf("stopped waiting for the cluster: %w", ctx.Err())
	// A member gives its own election, or a further peer, the time to show that it is the refuser which is wrong.
	case v.isJoining && (isRefused || silence > joinPatience), isRefused && silence > firstReport:
		return false, fmt.Errorf("cannot enter the cluster: %w", cause)
	case time.Now().After(v.nextReport):
		what := "waiting for a majority of the cluster's followers to admit this node"
		if v.isJoining && !isReached {
			what = "waiting for the member to join through"
		}
		v.config.Logger.Info(what, "peers", v.peers, "unreached", failures)
		v.nextReport = time.Now().Add(reportPause)
	}
	return isReached, nil
}

// probe returns an error for each peer that does not take this node's frames.
func (v *vigil) probe(ctx context.Context) []error {
	failures := make([]error, len(v.peers))
	var probes sync.WaitGroup
	for i, address := range v.peers {
		probes.Go(func() {
			if err := v.mesh.Probe(ctx, address); err != nil {
				failures[i] = fmt.Errorf("node %s: %w", address, err)
			}
		})
	}
	probes.Wait()
	return slices.DeleteFunc(failures, func(err error) bool { return err == nil })
}

// Dismissed returns a channel that is closed once the cluster has drained this node and removed it. The instance
// serves nothing from then on, and should be closed. Its data folder is of no more use.
func (in *Instance) Dismissed() <-chan struct{} { return in.dismissed }
