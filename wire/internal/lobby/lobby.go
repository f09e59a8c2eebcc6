// Package lobby bounds the sockets of clients that have not said who they are.
package lobby

import (
	"net"
	"net/netip"
	"slices"
	"sync"
)

// Lobby holds a bounded number of sockets. Turning newcomers away when it is full would
// let idle sockets keep real users out, so it closes the oldest of the host that has the most.
type Lobby struct {
	size int

	mu      sync.Mutex
	waiting []guest // Oldest first.
	byHost  map[netip.Addr]int
}

type guest struct {
	socket net.Conn
	host   netip.Addr
}

// New returns an empty one.
func New(size int) *Lobby { return &Lobby{size: size, byHost: map[netip.Addr]int{}} }

// Enter adds a socket, whose Close must not wait.
func (l *Lobby) Enter(socket net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	host := hostOf(socket.RemoteAddr())
	l.waiting, l.byHost[host] = append(l.waiting, guest{socket, host}), l.byHost[host]+1
	if len(l.waiting) <= l.size {
		return
	}
	evicted := 0
	for i, g := range l.waiting {
		if l.byHost[g.host] > l.byHost[l.waiting[evicted].host] {
			evicted = i
		}
	}
	l.waiting[evicted].socket.Close()
	l.remove(evicted)
}

// Leave takes a socket out, if it is there.
func (l *Lobby) Leave(socket net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.IndexFunc(l.waiting, func(g guest) bool { return g.socket == socket }); i >= 0 {
		l.remove(i)
	}
}

func (l *Lobby) remove(i int) {
	host := l.waiting[i].host
	if l.byHost[host]--; l.byHost[host] == 0 {
		delete(l.byHost, host)
	}
	l.waiting = slices.Delete(l.waiting, i, i+1)
}

func hostOf(address net.Addr) netip.Addr {
	if tcp, ok := address.(*net.TCPAddr); ok {
		return tcp.AddrPort().Addr().Unmap()
	}
	return netip.Addr{}
}

// IsLoopback reports whether an address is one that only this machine has.
func IsLoopback(address net.Addr) bool { return hostOf(address).IsLoopback() }
