package parse

import "testing"

func TestSubscriptionTrees(t *testing.T) {
	for _, c := range [][2]string{
		{`CREATE SUBSCRIPTION Shop CONNECTION $$c$$ PUBLICATION a, "B"`, "CreateSubscription{Name:shop Connection:c Publications:[a B] Slot:shop CreateSlot CopyData Enabled}"},
		{
			`CREATE SUBSCRIPTION "Shop" CONNECTION 'c' PUBLICATION a WITH (slot_name = 's_1', create_slot = 'OFF', copy_data = 0, enabled = false)`,
			"CreateSubscription{Name:Shop Connection:c Publications:[a] Slot:s_1}",
		},
		{
			`CREATE SUBSCRIPTION s CONNECTION 'c' PUBLICATION a WITH (copy_data, binary, streaming = parallel, synchronous_commit = local, disable_on_error = on,
				run_as_owner = 1, password_required = false, connect, origin = ANY, two_phase = false, failover = off)`,
			"CreateSubscription{Name:s Connection:c Publications:[a] Slot:s CreateSlot CopyData Enabled " +
				"Idle:[binary streaming synchronous_commit disable_on_error run_as_owner password_required]}",
		},
		{"DROP SUBSCRIPTION IF EXISTS s CASCADE; DROP SUBSCRIPTION if", "DropSubscription{Name:s IfExists} DropSubscription{Name:if}"},
	} {
		if got := dumpStatements(t, c[0]); got != c[1] {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
	for action, want := range map[string]AlterSubscription{
		"ENABLE":              {Action: EnableSubscription},
		"DISABLE":             {Action: DisableSubscription},
		"CONNECTION 'c'":      {Action: SetConnection, Connection: "c"},
		"REFRESH PUBLICATION": {Action: RefreshPublication, CopyData: true},
		"REFRESH PUBLICATION WITH (copy_data = false)": {Action: RefreshPublication},
		"SET (slot_name = NONE)":                       {Action: SetSlot},
		"SET (binary = true, slot_name = other)":       {Action: SetSlot, Slot: "other", Idle: []string{"binary"}},
		"SET (origin = any, streaming)":                {Action: SetIdle, Idle: []string{"streaming"}},
	} {
		want.Name.Text = "s"
		if got := dumpStatements(t, "ALTER SUBSCRIPTION s "+action); got != dump(want) {
			t.Errorf("%s\n got %s\nwant %s", action, got, dump(want))
		}
	}
}

func TestConnectionStringsAreCutOff(t *testing.T) {
	for _, c := range [][2]string{
		{"CREATE SUBSCRIPTION s CONNECTION", ` 'password=x' PUBLICATION p`},
		{"alter /* c */ subscription s connection", ` /* c */ E'password=x'`},
		{"ALTER SUBSCRIPTION s CONECTION", ` $a$password=x$a$`},
		{`ALTER SUBSCRIPTION s CONECTION "password`, `=x"`},
		{"ALTER SUBSCRIPTION s SET (connection", ` = 'password=x')`},
		{"CRATE SUBSCRIPTION s CONNECTION", ` ' user = u password=x'`},
		{"CREATE SUBSCRIPTON s CONNECTION", ` 'postgresql://?password=x'`},
		{`ALTER SUBSCRIPTION "Shop" REFRESH PUBLICATION`, ""},
		{"SELECT connection FROM subscription WHERE kind = 'connection'", ""},
	} {
		if harmless, isCut := BeforePassword(c[0] + c[1]); harmless != c[0] || isCut != (c[1] != "") {
			t.Errorf("%s%s is shown as %s", c[0], c[1], harmless)
		}
	}
}
