package search

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestTerms(t *testing.T) {
	f := func(a Analyzer, text string, want ...string) {
		t.Helper()
		var terms Terms
		if a.Split([]byte(text), &terms); !slices.Equal(terms.Strings(), want) {
			t.Errorf("%v makes %q of %q, want %q", a, terms.Strings(), text, want)
		}
	}
	const line = "Can't reach db_1.Example.com at 10.0.0.1:5432, __ 3,5%"
	f(Analyzer{Parser: Unicode}, line, "can't", "reach", "db_1", "example.com", "at", "10.0.0.1", "5432", "3,5")
	f(Analyzer{Parser: English}, line, "can", "t", "reach", "db", "1", "example", "com", "at", "10", "0", "0", "1", "5432", "3", "5")
	f(Analyzer{Parser: Whole}, line, line)
	f(Analyzer{Parser: Unicode, KeepCase: true, Replace: "._", With: ' '}, "db_1.Example", "db", "1", "Example")
	f(Analyzer{Parser: Unicode}, "디스크 오류: 磁盘 ディスクが ΟΔΟΣ οδος", "디스크", "오류", "磁", "盘", "ディスク", "が", "οδοσ", "οδοσ")
	f(Analyzer{Parser: English}, "Cafe\u0301—ÉTÉ x\u0301", "café", "été", "x\u0301")
	f(Analyzer{Parser: Unicode}, "API를 3.5초_뒤:disk ﾃﾞｨｽｸ・ＥＲＲ \u1112\u1161\u11ab", "api", "를", "3.5", "초", "뒤", "disk", "ディスク", "err", "한")
	f(Analyzer{Parser: Unicode}, "?! …")
}

func TestASCIIIsSplitAsAnyText(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 50_000 {
		text := make([]byte, r.IntN(9))
		for i := range text {
			const telling = "aZ09_.:,;' \""
			if text[i] = telling[r.IntN(len(telling))]; r.IntN(8) == 0 {
				text[i] = byte(r.IntN(128))
			}
		}
		a := Analyzer{Parser: []Parser{English, Unicode}[r.IntN(2)], KeepCase: r.IntN(2) == 0}
		var got, want Terms
		a.Split(text, &got)
		if a.splitAny(text, &want); !slices.Equal(got.Strings(), want.Strings()) {
			t.Fatalf("%v makes %q of %q, want %q", a, got.Strings(), text, want.Strings())
		}
	}
}

func TestSimpleTextIsSplitAsAny(t *testing.T) {
	r, simple := rand.New(rand.NewPCG(1, 1)), 0
	telling := []rune("aZ09_.:,;' \"\nÉİßΣж٣’·‿，Ａ１\u3000東が가힣カｶー・ㅠא²😀\u0301\u200d")
	var got, want Terms
	// Each character of the planes that have tables stands among the telling ones.
	for tried := range rune(len(characterTables) << 8) {
		for range 2 {
			characters := make([]rune, 2+r.IntN(6))
			for i := range characters {
				if characters[i] = tried; r.IntN(3) > 0 {
					characters[i] = telling[r.IntN(1+r.IntN(len(telling)))]
				}
			}
			a, text := Analyzer{Parser: []Parser{English, Unicode, Unicode}[r.IntN(3)], KeepCase: r.IntN(2) == 0}, []byte(string(characters))
			if !a.splitSimple(text, got.reset()) {
				continue
			}
			simple++
			if a.splitAny(text, want.reset()); !slices.Equal(got.Strings(), want.Strings()) {
				t.Fatalf("%v makes %+q of %+q, want %+q", a, got.Strings(), text, want.Strings())
			}
		}
	}
	if simple < 200_000 {
		t.Errorf("only %d texts were simple", simple)
	}
}

func TestAnyPartOfAnEastAsianTextIsFound(t *testing.T) {
	var m Matcher
	for _, text := range []string{"서버에서 디스크오류가 발생했습니다", "東京のサーバーでディスクエラーが発生しました", "服务器磁盘已满，请清理"} {
		characters := []rune(text)
		for from := range characters {
			for to := from + 1; to <= len(characters); to++ {
				for _, kind := range []Kind{Any, All, Phrase, PhrasePrefix} {
					q, err := Parse(Analyzer{Parser: Unicode}, kind, string(characters[from:to]))
					if err != nil || m.Matches(q, []byte(text)) != (len(q.Terms) > 0) {
						t.Fatalf("%q %s %q: %v", text, kind, string(characters[from:to]), err)
					}
				}
			}
		}
	}
}

func TestMatchingAllocatesNothing(t *testing.T) {
	var m Matcher
	simple := []byte(strings.Repeat("서버에서 échoué 服务器 connection ", 20))
	intricate := append([]byte("שלום "), simple...)
	for _, kind := range []Kind{All, Phrase} {
		q, _ := Parse(Analyzer{Parser: Unicode}, kind, "서버 échoué absent")
		if n := testing.AllocsPerRun(5, func() { m.Matches(q, simple); m.Matches(q, intricate) }); n > 0 {
			t.Errorf("%s allocates %v times", kind, n)
		}
	}
}

// hasPhrase tries every way to give the phrase's terms different positions.
func hasPhrase(q *Query, words []string, chosen []int) bool {
	i := len(chosen)
	if i == len(q.Terms) {
		return i > 0 && slices.Max(chosen)-slices.Min(chosen) < i+q.Slop && (!q.InOrder || slices.IsSorted(chosen))
	}
	for position, word := range words {
		fits := word == q.Terms[i] || q.IsPrefix(i) && strings.HasPrefix(word, q.Terms[i])
		if fits && !slices.Contains(chosen, position) && hasPhrase(q, words, append(chosen, position)) {
			return true
		}
	}
	return false
}

func TestMatchesAgreeWithTheirDefinitions(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	some := func(most int) (words []string) {
		for range r.IntN(most + 1) {
			words = append(words, []string{"a", "ab", "b", "c"}[r.IntN(4)])
		}
		return words
	}
	var m Matcher
	for range 20_000 {
		words, sought, kind := some(8), some(4), []Kind{Any, All, Phrase, Phrase, PhrasePrefix}[r.IntN(5)]
		text := strings.Join(sought, " ")
		if kind == Phrase {
			text += fmt.Sprintf(" ~%d%s", r.IntN(4), "+"[r.IntN(2):])
		}
		q, err := Parse(Analyzer{Parser: Unicode}, kind, text)
		if err != nil {
			t.Fatal(err)
		}
		lacking := slices.DeleteFunc(slices.Clone(sought), func(word string) bool { return slices.Contains(words, word) })
		want := len(lacking) < len(sought) && (kind == Any || len(lacking) == 0)
		if q.IsPhrase() {
			want = hasPhrase(q, words, nil)
		}
		if got := m.Matches(q, []byte(strings.Join(words, ", "))); got != want {
			t.Fatalf("%q %s %q is %t", words, kind, text, got)
		}
	}
}

func BenchmarkSplit(b *testing.B) {
	for name, text := range map[string]string{
		"ASCII":   "GET /api/v1/orders failed after 350 ms: connection reset by peer",
		"Latin":   "GET /api/v1/orders a échoué après 350 ms : connexion réinitialisée",
		"Korean":  "서버에서 주문 API를 호출하다가 350 ms 뒤에 오류가 발생했습니다",
		"Chinese": "服务器调用订单接口失败，连接在 350 ms 后被对方重置",
	} {
		b.Run(name, func(b *testing.B) {
			var terms Terms
			b.ReportAllocs()
			b.SetBytes(int64(len(text)))
			for held := []byte(text); b.Loop(); {
				Analyzer{Parser: Unicode}.Split(held, &terms)
			}
		})
	}
}
