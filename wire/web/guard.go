package web

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/troupe-db/troupe/internal/sqlerr"
)

// linkable are the paths that a page of another origin may send its reader to. They need no user and change nothing.
var linkable = []string{"/", "/healthz", "/api/_load_error_log"}

// guard keeps other web pages from all routes. A browser would send their requests from inside the network, with any password that it remembers.
func (s *Server) guard(routes http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var err error
		switch {
		case isCrossOrigin(r) && !followsLink(r):
			err = sqlerr.New(sqlerr.InsufficientPrivilege, "requests from web pages of another origin are not served").
				WithHint("A proxy in front of the server must pass the Host header on unchanged.")
		case s.local && !namesLoopback(r.Host) && !s.node.HasPassword():
			// Whoever owns a name can point it here, and so make this server the origin of their page.
			err = sqlerr.New(sqlerr.InsufficientPrivilege, "a server without a password is not served as %.100q", r.Host).
				WithHint("Call it localhost or 127.0.0.1, or set a password.")
		default:
			routes.ServeHTTP(w, r)
			return
		}
		newRequest(s, w, r).send(errorReply(err))
	})
}

// isCrossOrigin is like http.CrossOriginProtection, which however lets every GET pass.
func isCrossOrigin(r *http.Request) bool {
	site, origins := r.Header.Get("Sec-Fetch-Site"), r.Header["Origin"]
	if site != "" && site != "same-origin" && site != "none" || len(origins) > 1 {
		return true
	} else if origins == nil {
		return false
	}
	origin, err := url.Parse(origins[0])
	// A request in the clear may have come through a proxy that ends TLS.
	if err != nil || origin.Scheme != "https" && (origin.Scheme != "http" || r.TLS != nil) {
		return true
	}
	// The browser's word holds even if a proxy has changed the Host.
	return site != "same-origin" && !strings.EqualFold(origin.Host, r.Host)
}

func followsLink(r *http.Request) bool {
	return r.Method == http.MethodGet && slices.Contains(linkable, r.URL.Path) &&
		r.Header.Get("Sec-Fetch-Mode") == "navigate" && cmp.Or(r.Header.Get("Sec-Fetch-Dest"), "document") == "document"
}

// namesLoopback also holds for no host at all, which only a probe in HTTP/1.0 sends.
func namesLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, _ := netip.ParseAddr(name)
	return host == "" || strings.EqualFold(name, "localhost") || address.IsLoopback()
}
