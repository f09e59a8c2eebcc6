package web_test

import (
	"log/slog"
	"net"
	"net/http"
	"testing"

	"github.com/troupe-db/troupe/wire/web"
)

func TestRoutesAndClose(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := web.Serve(listener, nil, slog.New(slog.DiscardHandler))
	status := func(method, path string) int {
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+listener.Addr().String()+path, nil)
		if err != nil {
			t.Fatal(err)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0
		}
		response.Body.Close()
		return response.StatusCode
	}
	got := [...]int{status("GET", "/healthz"), status("POST", "/healthz"), status("GET", "/")}
	if want := [...]int{200, 405, 404}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	if err := server.Close(); err != nil || status("GET", "/healthz") != 0 {
		t.Errorf("Close gave %v, or left the server answering", err)
	}
}
