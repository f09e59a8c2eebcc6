package web

import (
	"bytes"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/sqlerr"
	"github.com/troupe-db/troupe/supervision"
)

// metricsOf answers for a node from a registry of its own, since a process may have several.
func metricsOf(node *supervision.Node) func(*request) reply {
	registry := sync.OnceValue(func() *prometheus.Registry {
		r := prometheus.NewRegistry()
		r.MustRegister(nodeCollector{node}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		return r
	})
	scrape := func(*request) reply {
		var text bytes.Buffer
		families, err := registry().Gather()
		for i := 0; i < len(families) && err == nil; i++ {
			_, err = expfmt.MetricFamilyToText(&text, families[i])
		}
		if err != nil {
			return textReply(http.StatusInternalServerError, err.Error()+"\n")
		}
		return reply{http.StatusOK, string(expfmt.NewFormat(expfmt.TypeTextPlain)), text.Bytes()}
	}
	guarded := onlyFor("a role that may log in", func(*catalog.Role) bool { return true }, scrape)
	return func(q *request) reply {
		// Whoever gets this far could then log in as the superuser anyway.
		if q.server.local && !node.HasPassword() {
			return scrape(q)
		}
		return guarded(q)
	}
}

// onlyFor guards an answer that opens no session, and so must itself see that the role may log in.
func onlyFor(whom string, admits func(*catalog.Role) bool, answer func(*request) reply) func(*request) reply {
	return authenticated(func(q *request) reply {
		if role := q.server.node.Catalog().Role(q.user); role == nil || !role.Login || !admits(role) {
			return refusal(http.StatusForbidden, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: this is only for %s", whom))
		}
		return answer(q)
	})
}
