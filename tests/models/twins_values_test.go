package models

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// twinDice make the values of twin tables, and conditions on them. Values are skewed and constants are not, so most searches are for something rare.
type twinDice struct {
	*rand.Rand
	// serial counts the rows that have been made.
	serial int
}

var overlong = strings.Repeat("long", 80)

// plainWords are cut alike by every parser, and so by the twin that has none.
var plainWords = append(strings.Fields(`the disk full error Disk FULL of reset peer by connection connect conn timeout time out 404 500 x
	retry retrying alpha beta gamma delta café CAFÉ straße ΣΟΦΟΣ σοφος w1 w2 w3 w4 w5 w6 w7 w8 w9`), overlong, overlong+"er", overlong[:256], overlong[:257])

var anyWords = append(plainWords[:len(plainWords):len(plainWords)], strings.Fields(`it's 3.14 a.b user_id 10.0.0.1 디스크 오류 디스크가 디스크오류 ディスク エラー ディスクエラー ｴﾗｰ ＤＩＳＫ 磁盘 磁盘已满 已 🙂 !!! - % _ \`)...)

var (
	numbers = strings.Fields(`0 1 2 3 -1 7 10 100 255 256 -256 1000 65536 2147483647 -2147483648 2147483648 9223372036854775807 -9223372036854775807`)
	prices  = strings.Fields(`0 1 1.5 -1.5 0.01 2 10 99.99 100 -100 12345.67 99999999.99`)
	ratios  = strings.Fields(`0 1 0.5 -0.5 -0 2 0.1 1e300 -1e300 1e-300 NaN Infinity -Infinity`)
	times   = []string{"2024-01-01", "2024-01-01 00:00:00.000001", "2024-02-29 12:00", "1969-12-31 23:59:59", "1970-01-01", "2000-01-01", "9999-12-31", "0001-01-01"}
	scalars = []string{`"a"`, `1`, `"1"`, `true`, `null`, `"disk full"`, `2`, `"true"`, `1.0`, `1.5`, `-1`, `""`, `"null"`, `12345678901234567890123`, `"오류 磁盘"`, `[1, "a"]`, `{}`, `{"b": 1}`, `"` + overlong + `"`}
	paths   = []string{"->>'a'", "->>'b'", "->'o'->>'b'", "->>'o.b'", "->>'o'", "->'a'->>'b'", "->>'rare'", "->>'absent'", " #>> '{o,b}'"}
)

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// skewed returns the first choices most often.
func (d *twinDice) skewed(choices []string) string {
	x := d.Float64()
	return choices[int(x*x*x*x*float64(len(choices)))]
}

func (d *twinDice) even(choices []string) string { return pick(d.Rand, choices) }

func (d *twinDice) text(words []string, most int, choose func([]string) string) string {
	var text strings.Builder
	for i := range d.IntN(most + 1) {
		if i > 0 {
			text.WriteString(d.skewed([]string{" ", ", ", " / ", "-", "!? "}))
		}
		text.WriteString(choose(words))
	}
	return text.String()
}

func (d *twinDice) array(elements []string) string {
	var quoted []string
	for range d.IntN(4) {
		if d.IntN(12) == 0 {
			quoted = append(quoted, "NULL")
		} else {
			quoted = append(quoted, `"`+d.skewed(elements)+`"`)
		}
	}
	return "{" + strings.Join(quoted, ",") + "}"
}

func (d *twinDice) document() string {
	if d.IntN(30) == 0 {
		return d.even(scalars)
	}
	var members []string
	for i, member := range []string{`"a": %s`, `"o": {"b": %s}`, `"b": %s`, `"o.b": %s`, `"rare": %s`} {
		if d.IntN(1+i*i*i) == 0 {
			members = append(members, fmt.Sprintf(member, d.skewed(scalars)))
		}
	}
	if d.IntN(4) > 0 { // Any cast of it to bigint succeeds.
		members = append(members, `"i": `+d.skewed([]string{"1", "2", "-1", "null", `"2"`, `" 2"`, `"+02"`, "256", "9223372036854775807"}))
	}
	return "{" + strings.Join(members, ", ") + "}"
}

// tagOf is a text that goes with a key, so that tables whose keys alone can be indexed have some to search.
func tagOf(key int) string {
	d := &twinDice{Rand: rand.New(rand.NewPCG(uint64(key), 0))}
	return fmt.Sprint(d.text(anyWords, 4, d.skewed), " key", key)
}

// row returns a line of CSV, in the order of twinColumns.
func (d *twinDice) row(key int) string {
	d.serial++
	line, document := fmt.Sprintf(`%d,"%s",%d`, key, tagOf(key), d.serial), d.document()
	for _, value := range []string{
		d.text(anyWords, 8, d.skewed), d.text(plainWords, 5, d.skewed), d.skewed(numbers), d.skewed(prices), d.skewed(ratios), d.skewed(times),
		d.array(plainWords), d.array(numbers), document, document,
	} {
		if line += ","; d.IntN(25) > 0 {
			line += `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
		}
	}
	return line + "\n"
}

func (d *twinDice) condition(depth int) string {
	switch choice := d.IntN(9); {
	case depth == 0 || choice < 3:
		return d.leaf()
	case choice == 3:
		return "NOT (" + d.condition(depth-1) + ")"
	case choice == 4:
		return "((" + d.condition(depth-1) + ") IS " + d.even([]string{"TRUE", "NOT TRUE", "FALSE", "NOT FALSE", "NULL"}) + ")"
	default:
		return "(" + d.condition(depth-1) + d.even([]string{" AND ", " OR "}) + d.condition(depth-1) + ")"
	}
}

func (d *twinDice) leaf() string {
	phrase := func() string { return d.text(anyWords, 1, d.even) }
	oneOf := func(choices []string) func() string { return func() string { return d.even(choices) } }
	document := d.even([]string{"doc", "shredded"})
	path := "(" + document + d.even(paths) + ")"
	switch d.IntN(17) {
	case 0, 1:
		return d.match("body", anyWords)
	case 2:
		return d.match("title", plainWords)
	case 3:
		return d.match("tag", anyWords)
	case 4:
		return d.match(path, []string{"a", "1", "disk", "full", "true", "null", "b", "오류", "盘", overlong})
	case 5:
		return d.comparison(d.even([]string{"body", "title"}), phrase)
	case 6:
		if d.IntN(2) == 0 {
			return d.comparison("tag", func() string { return tagOf(d.IntN(twinKeys)) })
		}
		return d.comparison("k", func() string { return fmt.Sprint(d.IntN(twinKeys)) })
	case 7, 8:
		i := d.IntN(4)
		return d.comparison([]string{"n", "price", "ratio", "stamp"}[i], oneOf([][]string{numbers, prices, ratios, times}[i]))
	case 9, 10:
		return d.comparison(path, func() string { return strings.Trim(d.even(scalars), `"`) })
	case 11:
		return d.like(d.even([]string{"body", "title", "tag", path}))
	case 12, 13:
		return d.containment(document)
	case 15:
		return d.comparison("("+document+"->>'i')::bigint", oneOf(numbers))
	case 14:
		return d.membership("labels", plainWords)
	default:
		return d.membership("amounts", numbers)
	}
}

func (d *twinDice) match(column string, words []string) string {
	choose := d.even
	if d.IntN(2) == 0 {
		choose = d.skewed // Rare words seldom make a phrase.
	}
	operator, text := d.even([]string{"ANY", "ALL", "PHRASE", "PHRASE", "PHRASE_PREFIX", "REGEXP"}), d.text(words, 3, choose)
	switch {
	case operator == "REGEXP":
		text = d.even([]string{"^dis", "ful+$", "^w[1-4]$", "er$", "onn", "^.$", "^(long)+$", "^(long)+er$", "磁", "^[0-9]+$", "", "^$", "(?i)DISK", "retry|오류"})
	case d.IntN(12) == 0:
		text = d.even([]string{"", " ", "?!", "-- ,"})
	case operator == "PHRASE_PREFIX":
		letters := []rune(text)
		text = string(letters[:max(len(letters)-d.IntN(4), 0)])
	case operator == "PHRASE":
		text += d.even([]string{"", "", " ~1", " ~3", " ~2+"})
	}
	return fmt.Sprintf("%s MATCH_%s %s", column, operator, literal(text))
}

func (d *twinDice) comparison(column string, constant func() string) string {
	value := func() string {
		if d.IntN(25) == 0 {
			return "NULL"
		}
		return literal(constant())
	}
	not := d.even([]string{"", "", " NOT"})
	switch d.IntN(8) {
	case 0:
		return column + " IS" + not + " NULL"
	case 1, 2:
		return fmt.Sprintf("%s%s IN (%s, %s, %s)", column, not, value(), value(), value())
	case 3:
		return fmt.Sprintf("%s%s BETWEEN %s AND %s", column, not, value(), value())
	default:
		return column + d.even([]string{" = ", " = ", " = ", " = ", " <> ", " < ", " <= ", " > ", " >= ", " IS DISTINCT FROM "}) + value()
	}
}

func (d *twinDice) like(column string) string {
	letters := []rune(strings.ReplaceAll(d.text(anyWords, 2, d.even), `\`, `\\`))
	if len(letters) > 3 && d.IntN(3) == 0 && !strings.Contains(string(letters), `\`) {
		letters[d.IntN(len(letters))] = pick(d.Rand, []rune("_%"))
	}
	pattern := d.even([]string{"%", "%", "%", ""}) + string(letters) + d.even([]string{"%", "%", "%", ""})
	return column + d.even([]string{" LIKE ", " LIKE ", " LIKE ", " NOT LIKE ", " ILIKE "}) + literal(pattern)
}

// containment tests a document as JSON, and not by its text.
func (d *twinDice) containment(column string) string {
	value := d.even(scalars)
	return d.even([]string{
		column + " @> " + literal(`{"a": `+value+`}`), column + " @> " + literal(`{"o": {"b": `+value+`}}`), column + " @> " + literal(d.document()),
		column + "['a'] = " + literal(value), column + "->'o'->'b' <> " + literal(value),
		column + " ? " + d.even([]string{"'a'", "'b'", "'o.b'", "'rare'"}), column + " IS NULL",
		fmt.Sprintf("CASE WHEN jsonb_typeof(%s['a']) = 'number' THEN %[1]s['a']::numeric > 1 END", column),
	})
}

func (d *twinDice) membership(column string, elements []string) string {
	switch element := literal(d.even(elements)); d.IntN(6) {
	case 0:
		return column + d.even([]string{" IS NULL", " IS NOT NULL", " = '{}'"})
	case 1, 2:
		return column + d.even([]string{" @> ", " && ", " <@ "}) + literal(d.array(elements[d.IntN(len(elements)):]))
	case 3:
		return element + " <> ALL (" + column + ")"
	default:
		return element + " = ANY (" + column + ")"
	}
}
