package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

var streamClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: trickleClients}}

var streamHeaders = map[string]map[string]string{
	"csv":  {"column_separator": ",", "enclose": `"`},
	"json": {"format": "json"},
}

func (t *troupe) stream(ctx context.Context, table, path, format string) (int64, time.Duration, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer file.Close()
	return t.put(ctx, table, file, streamHeaders[format])
}

// put sends one Stream Load.
func (t *troupe) put(ctx context.Context, table string, body io.Reader, headers map[string]string) (int64, time.Duration, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, "http://"+t.web+"/api/troupe/"+table+"/_stream_load", body)
	if err != nil {
		return 0, 0, err
	}
	request.SetBasicAuth("troupe", "")
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	began := time.Now()
	response, err := streamClient.Do(request)
	if err != nil {
		return 0, 0, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, 0, err
	}
	var reply struct {
		Status           string
		NumberLoadedRows int64
	}
	if json.Unmarshal(text, &reply) != nil || reply.Status != "Success" {
		return 0, 0, fmt.Errorf("a load into %s got %s", table, text)
	}
	return reply.NumberLoadedRows, time.Since(began), nil
}
