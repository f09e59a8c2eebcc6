package troupe

import (
	"log/slog"
	"strings"
	"testing"
)

// These tests ask what would be served, and listen nowhere.

func closedInstance(t *testing.T) *Instance {
	in, err := Start(Config{DataDir: t.TempDir(), MemoryBytes: 64 << 20, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { in.Close() })
	return in
}

func TestOnlyLoopbackIsServedWithoutPassword(t *testing.T) {
	open, locked := closedInstance(t), closedInstance(t)
	for address, isLoopback := range map[string]bool{
		"127.0.0.1:5433": true, "127.8.8.8:0": true, "[::1]:5433": true, "localhost:5433": true,
		":5433": false, "0.0.0.0:5433": false, "[::]:5433": false, "192.0.2.1:5433": false, "db.example:5433": false, "localhost.example:5433": false,
	} {
		for _, config := range []Config{{PGAddr: address}, {PGAddr: "127.0.0.1:0", HTTPAddr: address}} {
			if err := config.secure(open.node); (err == nil) != isLoopback || err != nil && !strings.Contains(err.Error(), "TROUPE_PASSWORD") {
				t.Errorf("%+v: %v", config, err)
			}
			// Only the first is given the password, and the others find it stored.
			if !locked.node.HasPassword() {
				config.Password = "sesame"
			}
			if err := config.secure(locked.node); err != nil {
				t.Errorf("%+v, with a password: %v", config, err)
			}
		}
	}
}

func TestBadAccessSettings(t *testing.T) {
	in := closedInstance(t)
	for want, config := range map[string]Config{
		"both a certificate and its key": {TLSCertFile: "cert.pem"},
		"missing.pem":                    {TLSCertFile: "missing.pem", TLSKeyFile: "missing.pem"},
		"PEM data":                       {TLSCertFile: "go.mod", TLSKeyFile: "go.mod"},
		"without a new one":              {ResetPassword: true},
		"at most 1024 bytes":             {Password: strings.Repeat("hunter2", 200)},
		"-1 connections":                 {MaxConnections: -1},
	} {
		_, err := config.admission()
		if err == nil {
			err = config.secure(in.node)
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
