package troupe_test

import (
	"strings"
	"testing"

	"github.com/troupe-db/troupe"
)

func TestClusterOptionsThatDoNotFitAreRefused(t *testing.T) {
	for _, c := range []struct {
		reason string
		change func(*troupe.Config)
	}{
		{"--store", func(c *troupe.Config) { c.Store = "" }},
		{"TROUPE_CLUSTER_SECRET", func(c *troupe.Config) { c.ClusterSecret = "" }},
		{"too short", func(*troupe.Config) {}},
		{"--cluster", func(c *troupe.Config) { c.ClusterAddr, c.JoinAddr = "", c.ClusterAddr }},
		{"--cluster", func(c *troupe.Config) { c.ClusterAddr, c.Role = "", troupe.Follower }},
		{`no role "leader"`, func(c *troupe.Config) { c.Role = "leader" }},
		{"join itself", func(c *troupe.Config) { c.JoinAddr = c.ClusterAddr }},
		{"first node only", func(c *troupe.Config) { c.JoinAddr, c.RestoreFrom = "127.0.0.1:2", "file:///backup" }},
		{"missing port", func(c *troupe.Config) { c.ClusterAddr = "127.0.0.1" }},
		{"one host", func(c *troupe.Config) { c.ClusterAddr = ":1" }},
		{"one host", func(c *troupe.Config) { c.ClusterAddr = "0.0.0.0:1" }},
		{"one host", func(c *troupe.Config) { c.JoinAddr = "[::]:1" }},
		{"fixed port", func(c *troupe.Config) { c.ClusterAddr = "127.0.0.1:0" }},
	} {
		// The secret is too short for any of these to get as far as a socket.
		config := troupe.Config{DataDir: t.TempDir(), Store: "s3://bucket/prefix", ClusterAddr: "127.0.0.1:1", ClusterSecret: "hunter2"}
		c.change(&config)
		if _, err := troupe.Start(config); err == nil || !strings.Contains(err.Error(), c.reason) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want %q, got %v", c.reason, err)
		}
	}
}
