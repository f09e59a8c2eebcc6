package web

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/supervision"
)

func (q *request) healthz() reply {
	if err := q.server.node.Trouble(); err != nil {
		return textReply(http.StatusServiceUnavailable, err.Error()+"\n")
	}
	return textReply(http.StatusOK, "ok\n")
}

func (q *request) health() reply {
	nodes, online := q.server.node.Nodes(), 0
	for _, node := range nodes {
		if node.Alive {
			online++
		}
	}
	return success(map[string]int{"online_backend_num": online, "total_backend_num": len(nodes)})
}

type backend struct {
	IP    string `json:"ip"`
	Port  int    `json:"http_port"`
	Alive bool   `json:"is_alive"`
}

// backends names the server as the client did, which works through a proxy or a mapped port too. It names no other node, as any takes a load.
func (q *request) backends() reply {
	port := (&url.URL{Host: q.Host}).Port()
	self := backend{IP: strings.TrimSuffix(q.Host, ":"+port), Port: 80, Alive: true}
	if number, err := strconv.Atoi(port); err == nil {
		self.Port = number
	} else if q.TLS != nil {
		self.Port = 443
	}
	return success(map[string][]backend{"backends": {self}})
}

// tableSchema and columnSchema have no more fields than Flink knows, since it fails on others.
type tableSchema struct {
	Status     int            `json:"status"`
	KeysType   string         `json:"keysType"`
	Properties []columnSchema `json:"properties"`
}

type columnSchema struct {
	Name        string              `json:"name"`
	Type        string              `json:"type"`
	Comment     string              `json:"comment"`
	Precision   string              `json:"precision,omitzero"`
	Scale       string              `json:"scale,omitzero"`
	Aggregation catalog.Aggregation `json:"aggregation_type"`
}

var keysTypes = map[catalog.Model]string{catalog.Duplicate: "DUP_KEYS", catalog.Aggregate: "AGG_KEYS", catalog.Unique: "UNIQUE_KEYS"}

var dorisTypes = map[types.Kind]string{
	types.Bool: "BOOLEAN", types.TinyInt: "TINYINT", types.SmallInt: "SMALLINT", types.Int: "INT", types.BigInt: "BIGINT",
	types.LargeInt: "LARGEINT", types.Real: "FLOAT", types.Double: "DOUBLE", types.Decimal: "DECIMAL128", types.Varchar: "VARCHAR",
	types.Char: "CHAR", types.Date: "DATEV2", types.Timestamp: "DATETIMEV2", types.TimestampTZ: "DATETIMEV2",
	types.JSON: "JSON", types.JSONB: "JSON", types.Array: "ARRAY", types.Bitmap: "BITMAP", types.HLL: "HLL", types.AggState: "AGG_STATE",
}

func (q *request) schema() reply {
	var table *catalog.Table
	err := q.inSession(nil, func(session *supervision.Session, place supervision.Place) (err error) {
		table, err = session.Table(place, q.PathValue("table"), catalog.Select|catalog.Insert)
		return err
	})
	if err != nil {
		return failure(err)
	}
	schema := tableSchema{Status: http.StatusOK, KeysType: keysTypes[table.Model]}
	for _, c := range table.Visible() {
		column := columnSchema{Name: c.Name, Type: dorisTypes[c.Type.Kind], Comment: c.Comment, Aggregation: c.Aggregation}
		if column.Type == "" { // It is loaded from its text.
			column.Type = "STRING"
		} else if c.Type.Kind == types.Decimal {
			column.Precision, column.Scale = strconv.Itoa(int(c.Type.Precision)), strconv.Itoa(int(c.Type.Scale))
		}
		schema.Properties = append(schema.Properties, column)
	}
	return success(schema)
}
