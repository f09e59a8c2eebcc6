package pins

import (
	"fmt"
	"net"

	"github.com/troupe-db/troupe/internal/catalog"
	"github.com/troupe-db/troupe/internal/replication"
	"github.com/troupe-db/troupe/internal/types"
	"github.com/troupe-db/troupe/tests/internal/harness"
)

// subscribe stores a subscription that has every field, and a position. No node of these tests has a mirrorer, so its source is never called.
func (b *builder) subscribe(name string) {
	c := b.Catalog()
	database := c.Database(catalog.FirstDatabase).ID
	table := c.Table(c.Schema(database, catalog.PublicSchema).ID, name)
	_, port, err := net.SplitHostPort(b.addr)
	harness.Check(b.t, err)
	source := fmt.Sprintf("host=127.0.0.1 port=%s dbname=shop", port)
	mirror := catalog.Mirror{Table: table.ID, NeedsCopy: "it is new", IsNew: true, SkippedCopy: true, Source: catalog.SourceTable{
		OID: 16400, Schema: catalog.PublicSchema, Name: name, LastNumber: 3, Identity: []string{"k"}, Key: []string{"k"}, Terms: "16410", HasAllChanges: true, ViaRoot: true,
		Columns: []catalog.SourceColumn{
			{Name: "k", Number: 1, TypeOID: 23, Modifier: -1, Type: table.Columns[0].Type, Version: 750},
			{Name: "mood", Number: 3, TypeOID: 16390, Modifier: -1, Type: types.Of(types.Text), Version: 751, Labels: []string{"sad", "glad"}},
		},
		Parts: []catalog.SourcePart{
			{OID: 16405, Schema: "parts", Name: "first", File: 16406, Toast: 16408, Attached: 752, Filter: "(k > 0)", Bounds: &catalog.Bounds{Column: "k", From: "1", To: "5"}},
			{OID: 16407, Schema: "parts", Name: "second", File: 16407, Bounds: &catalog.Bounds{Column: "k", In: []string{"5", "6"}}},
		},
	}}
	harness.Amend(b.t, b.Node, nil, catalog.CreateSubscription{Subscription: catalog.Subscription{
		Database: database, Name: "shop", Connection: source + " password=theirs", Source: source, Publications: []string{"sales", "stock"}, Slot: "shop_slot",
		Created: writtenAt, Disabled: true, Pause: &catalog.Pause{Reason: "a value does not fit", Table: table.ID, IsInLog: true, At: writtenAt}, Mirrors: []catalog.Mirror{mirror},
	}})
	mark := replication.Mark{LSN: 0x1_0000_0028, System: "7000000000000000001", AsOf: writtenAt}
	harness.Amend(b.t, b.Node, mark.Advance(b.Catalog().Subscription(database, "shop"), 0))
}
