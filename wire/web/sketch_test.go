package web_test

import "testing"

func TestLoadsMakeSketches(t *testing.T) {
	s := serve(t, "CREATE TABLE t (k INT, b BITMAP BITMAP_UNION, h HLL HLL_UNION, total AGG_STATE<sum(int)> GENERIC) AGGREGATE KEY(k)")
	for _, c := range []struct{ headers, body, row string }{
		{"columns:k,y,b=to_bitmap(y),h=hll_hash(y),total=sum_state(y)", "1\t5\n1\t6\n1\t\\N\n1\t6", "5,6 2 17"},
		{"columns:k,y,b=to_bitmap(y)", "1\t\n1\t18446744073709551615", "5,18446744073709551615 1 NULL"},
		{"columns:k,y,b=to_bitmap(y)|max_filter_ratio:0.7", "1\tx\n1\t1.5\n1\t-2", "-2,5 1 NULL"},
		{"columns:k,y,b=bitmap_from_string(y),h=hll_empty()", "1\t1,2", "1,2,5 1 NULL"},
		{"columns:k,y,b=bitmap_hash(y),h=hll_hash(y)", "1\thello", "5,1321743225 2 NULL"},
		{"columns:k,y,b=bitmap_from_base64(y)", "1\tAQEAAAA=", "1,5 1 NULL"},
		{"format:json|columns:k,b,h=hll_hash(b),b=to_bitmap(b)", `{"k":1,"b":5}` + "\n" + `{"k":1,"b":"9"}`, "5,9 2 NULL"},
		{"columns:k,y,total=sum_state(y::int * 2)", "1\t4", "5 1 8"},
		{"columns:k,y,total=sum_state(y)|max_filter_ratio:0.7", "1\t1.5\n1\t5000000000\n1\t3", "5 1 3"},
		{"format:json|columns:k,y,b=bitmap_from_array(y)", `{"k":1,"y":[1, null, "2"]}` + "\n" + `{"k":1,"y":[]}` + "\n" + `{"k":1}`, "1,2,5 1 NULL"},
		{"columns:k,y,b=bitmap_from_array(y)|max_filter_ratio:0.5", "1\t[1,2]\n1\t{3}\n1\t[0:0]={4}\n1\t[6\n1\t[7,\"x\"]", "1,2,3,4,5 1 NULL"},
		{"column_separator:,", `1,\x010201,\x01,\x01020600010207`, "5,65 1 7"},
	} {
		s.query("TRUNCATE t; INSERT INTO t (k, b, h) VALUES (1, to_bitmap(5), hll_hash(5))")
		a := s.load(c.body, split(c.headers)...)
		if row := s.query("SELECT bitmap_to_string(bitmap_union(b)), hll_union_agg(h), sum_merge(total) FROM t"); a.Status != "Success" || row != c.row {
			t.Errorf("%s: got %q, want %q: %s", c.headers, row, c.row, a.text)
		}
	}
	s.fails(s.load("1\t17", "columns:k,b"), "make one with to_bitmap")
	s.fails(s.load("1\t1,x", "columns:k,y,b=bitmap_from_string(y)"), "a bitmap cannot hold")
}
