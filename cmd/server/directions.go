package main

import (
	"fmt"
	"net"
)

// directions tell a newcomer on this machine how to reach the server.
type directions struct {
	pg, http net.Addr
	hasTLS   bool
}

func (d directions) String() string {
	scheme := "http"
	if d.hasTLS {
		scheme = "https"
	}
	host, port := reachable(d.pg)
	return fmt.Sprintf("  Console  %s://%s/\n  SQL      psql -h %s -p %s -U troupe troupe\n", scheme, net.JoinHostPort(reachable(d.http)), host, port)
}

// reachable turns "every interface" into an address that a client can call.
func reachable(listener net.Addr) (host, port string) {
	host, port, _ = net.SplitHostPort(listener.String())
	if net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	return host, port
}
