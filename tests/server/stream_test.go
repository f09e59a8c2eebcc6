//go:build long && linux

package server_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/troupe-db/troupe/tests/internal/harness"
)

var streamBytes = flag.Int("stream-bytes", 600e6, "the size of the body in TestStreamLoadLargerThanMemory")

type loadReply struct {
	Status, Message, Msg string
	NumberLoadedRows     int
}

// put fails only if there is no reply.
func put(url string, body io.Reader, headers map[string]string) (reply loadReply, err error) {
	request, err := http.NewRequest(http.MethodPut, url, body)
	if err != nil {
		return reply, err
	}
	// The next server may have the same port.
	request.Close = true
	request.SetBasicAuth("troupe", "")
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&reply)
	return reply, err
}

// shipper sends numbered loads, and each again until it hears that the label has committed.
type shipper struct {
	name     string
	rows     int
	twoPhase bool
	// deaf loses the first reply of each round. Where syncs are instant, few kills would fall between a commit and its reply.
	deaf    bool
	shipped int
	// repeats counts the loads that were there already.
	repeats int
}

// ship reports whether the shipper can go on.
func (s *shipper) ship(t *testing.T, p *harness.Process, hears bool) bool {
	var body strings.Builder
	for item := range s.rows {
		fmt.Fprintf(&body, "%s\t%d\t%d\t%s\n", s.name, s.shipped, item, padding)
	}
	url, label := "http://"+p.HTTP+"/api/troupe/t/_stream_load", fmt.Sprint(s.name, "-", s.shipped)
	reply, err := put(url, strings.NewReader(body.String()), map[string]string{"label": label, "two_phase_commit": fmt.Sprint(s.twoPhase)})
	switch {
	case err != nil || !hears:
		return false
	case reply.Status == "Label Already Exists":
		s.repeats++
	case reply.Status != "Success":
		t.Errorf("%s: %+v", label, reply)
		return false
	}
	if s.twoPhase {
		if reply, err = put(url+"_2pc", nil, map[string]string{"label": label, "txn_operation": "commit"}); err != nil {
			return false
		} else if reply.Status != "Success" && !strings.Contains(reply.Msg, "is already visible") {
			t.Errorf("the commit of %s: %+v", label, reply)
			return false
		}
	}
	s.shipped++
	return true
}

func TestRetriedLoadsArriveOnceThroughKills(t *testing.T) {
	var shippers []*shipper
	for _, rows := range []int{smallItems, largeItems} {
		for _, s := range []shipper{{name: "plain"}, {name: "deaf", deaf: true}, {name: "two-phase", twoPhase: true}, {name: "deaf-two-phase", deaf: true, twoPhase: true}} {
			s.name, s.rows = fmt.Sprint(s.name, "-", rows), rows
			shippers = append(shippers, &s)
		}
	}
	random := rand.New(rand.NewPCG(3, 4))
	p := killRepeatedly(t, t.TempDir(), kills, func(p *harness.Process, kill func()) {
		harness.Query(t, harness.Connect(t, p.PG),
			"CREATE TABLE IF NOT EXISTS t (shipper TEXT, load INT, item INT, pad TEXT) DUPLICATE KEY(shipper, load) DISTRIBUTED BY HASH(item) BUCKETS 4")
		shippedLarge := make(chan struct{})
		var running sync.WaitGroup
		for _, s := range shippers {
			running.Go(func() {
				for sent := 0; s.ship(t, p, !s.deaf || sent == 0); sent++ {
					if s.rows == largeItems {
						shippedLarge <- struct{}{}
					}
				}
			})
		}
		go func() {
			running.Wait()
			close(shippedLarge)
		}()
		left := 2 + random.IntN(12)
		for range shippedLarge {
			if left--; left == 0 {
				kill()
			}
		}
	})

	conn := harness.Connect(t, p.PG)
	for _, s := range shippers {
		if !s.ship(t, p, true) || s.shipped < 10 || s.deaf && s.repeats == 0 {
			t.Errorf("a shipper has not done its part: %+v", *s)
		}
		t.Logf("%+v", *s)
		harness.Expect(t, conn, fmt.Sprintf(`SELECT count(*), max(load) + 1, min(n), max(n), min(items), max(items)
			FROM (SELECT load, count(*) AS n, count(DISTINCT item) AS items FROM t WHERE shipper = '%s' GROUP BY load) AS loads`, s.name),
			fmt.Sprint(s.shipped, s.shipped, s.rows, s.rows, s.rows, s.rows))
	}
}

func TestStreamLoadLargerThanMemory(t *testing.T) {
	const memoryBytes = 512 << 20
	p := harness.Start(t, t.TempDir(), "--memory", fmt.Sprint(memoryBytes))
	conn, rows := harness.Connect(t, p.PG), *streamBytes/noiseRowBytes
	harness.Query(t, conn, "CREATE TABLE t (k BIGINT, v TEXT) DUPLICATE KEY(k)")
	reply, err := put("http://"+p.HTTP+"/api/troupe/t/_stream_load", &noise{rows: rows}, nil)
	if err != nil || reply.Status != "Success" || reply.NumberLoadedRows != rows {
		t.Fatalf("got %+v, %v", reply, err)
	}
	peak := p.PeakBytes()
	if t.Logf("the server's peak was %d MiB", peak>>20); peak >= memoryBytes*5/4 {
		t.Error("that is a quarter over the limit")
	}
	harness.Expect(t, conn, "SELECT count(v), sum(k) FROM t", fmt.Sprint(rows, " ", rows*(rows-1)/2))
}
