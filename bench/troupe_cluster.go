package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// maxVoters leaves the further nodes of a cluster to observe.
const maxVoters = 3

// troupes is servers on one store, or one on its own disk. Statements go to the first.
type troupes struct {
	*troupe
	nodes []*troupe
	// addresses are those in their cluster, if there are several.
	addresses []string
}

// shape is so many servers on a store, which may be empty.
type shape struct {
	name, store string
	nodes       int
	// isConfined gives each a core of its own and no other, as a machine of one core would.
	isConfined bool
}

// newTroupes takes a server that is built and not started, for a pattern.
func newTroupes(pattern *troupe, dir string, s shape) (contender, error) {
	t := new(troupes)
	ports, err := keptPorts(dir, s.nodes)
	if err != nil {
		return contender{}, err
	}
	for i, port := range ports {
		node := *pattern
		node.dir = filepath.Join(dir, fmt.Sprint("node", i+1))
		node.env = []string{"AWS_ACCESS_KEY_ID=" + storeKey, "AWS_SECRET_ACCESS_KEY=" + storeSecret, "AWS_SESSION_TOKEN=", "AWS_REGION=us-east-1"}
		if s.isConfined {
			node.threads, node.core, node.env = 1, &i, append(node.env, "GOMAXPROCS=1")
		}
		if s.store != "" {
			node.flags = []string{"--store", s.store}
		}
		if s.nodes > 1 {
			t.addresses = append(t.addresses, "127.0.0.1:"+port)
			node.flags, node.env = append(node.flags, "--cluster", t.addresses[i]), append(node.env, "TROUPE_CLUSTER_SECRET=the secret of a benchmark on loopback")
		}
		if i > 0 {
			node.flags = append(node.flags, "--join", t.addresses[0])
		}
		if i >= maxVoters {
			node.flags = append(node.flags, "--role", "observer")
		}
		t.nodes = append(t.nodes, &node)
	}
	t.troupe = t.nodes[0]
	return contender{t, s.name, dir}, nil
}

// start starts all at once, since none is ready before a majority is. It returns once each owns tablets.
func (t *troupes) start(ctx context.Context) error {
	var starting sync.WaitGroup
	failures := make([]error, len(t.nodes))
	for i, node := range t.nodes {
		starting.Go(func() { failures[i] = node.start(ctx) })
	}
	starting.Wait()
	if err := errors.Join(failures...); err != nil || len(t.nodes) == 1 {
		return err
	}
	return eventually(ctx, func() error {
		owners, err := queryText(ctx, t, "SELECT count(*) FROM sys.nodes WHERE alive AND tablet_groups > 0")
		if err == nil && owners != strconv.Itoa(len(t.nodes)) {
			err = fmt.Errorf("%s of %d nodes own tablets", owners, len(t.nodes))
		}
		return err
	})
}

// stop returns the greatest peak of any.
func (t *troupes) stop() (peakBytes int64, err error) {
	for _, node := range slices.Backward(t.nodes) {
		peak, failure := node.stop()
		peakBytes, err = max(peakBytes, peak), errors.Join(err, failure)
	}
	return peakBytes, err
}

func (t *troupes) about() string { return fmt.Sprintf("%d × %s", len(t.nodes), t.description) }

// emptyCaches removes what stopped servers have kept of the store.
func (t *troupes) emptyCaches() (err error) {
	for _, node := range t.nodes {
		err = errors.Join(err, os.RemoveAll(filepath.Join(node.dir, "cache")))
	}
	return err
}

// leader returns the node that orders the commits, and another if there is one.
func (t *troupes) leader(ctx context.Context) (leader, follower *troupe, _ error) {
	if len(t.nodes) == 1 {
		return t.troupe, t.troupe, nil
	}
	address, err := queryText(ctx, t, "SELECT node FROM sys.nodes WHERE role = 'leader'")
	at := slices.Index(t.addresses, address)
	if err != nil || at < 0 {
		return nil, nil, errors.Join(err, errors.New("no node leads"))
	}
	return t.nodes[at], t.nodes[(at+1)%min(len(t.nodes), maxVoters)], nil
}

// The metrics that the workloads read.
const (
	sentBytes    = `troupe_cluster_bytes_total{direction="sent"}`
	clusterBytes = "troupe_cluster_bytes_total"
	s3Requests   = "troupe_s3_requests_total"
	s3Bytes      = "troupe_s3_bytes_total"
)

// counted returns the sum, over some servers, of the metrics whose lines start so.
func counted(ctx context.Context, prefix string, nodes ...*troupe) (sum float64, _ error) {
	for _, node := range nodes {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+node.web+"/metrics", nil)
		if err != nil {
			return 0, err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0, err
		}
		text, err := io.ReadAll(response.Body)
		if response.Body.Close(); err != nil || response.StatusCode != http.StatusOK {
			return 0, errors.Join(err, fmt.Errorf("GET /metrics: %s", response.Status))
		}
		for line := range strings.Lines(string(text)) {
			if strings.HasPrefix(line, prefix) {
				value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
				if err != nil {
					return 0, err
				}
				sum += value
			}
		}
	}
	return sum, nil
}
