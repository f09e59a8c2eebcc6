package web

import (
	"net/http"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/wire/web/console"
)

// routeConsole needs no user, as the page is the same for all. It reads its data by the routes that any client has.
func routeConsole(mux *http.ServeMux) {
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { console.Serve(w, r, console.Index) })
	mux.HandleFunc("GET /console/{file...}", func(w http.ResponseWriter, r *http.Request) { console.Serve(w, r, r.PathValue("file")) })
}

// consoleLogin tells the page whether to ask for a password. A try without one would tell the same, but be logged as a failure.
func (q *request) consoleLogin() reply {
	superuser := q.server.node.Catalog().RoleByID(catalog.Superuser).Name
	return jsonReply(http.StatusOK, map[string]bool{"open": q.server.node.Challenge(superuser, q.server.local) == nil})
}
