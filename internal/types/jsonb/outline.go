package jsonb

import (
	"bytes"
	"iter"
)

// Outline knows where the keys and values of a JSON text are, so that parts are found as they were written.
type Outline struct {
	text    []byte
	parts   []part
	open    []int32
	scratch []byte
}

// Node is a value within an Outline's text. It has Value's ways of reading.
type Node struct {
	outline *Outline
	index   int32
}

// Read returns the whole of a text. The nodes of the one before become invalid.
func (o *Outline) Read(text []byte) (Node, error) {
	o.text, o.parts, o.open = text, o.parts[:0], o.open[:0]
	return Node{outline: o}, tokenize(text, func(t token) (err error) {
		count := int32(len(o.parts))
		switch kind := kindOf(t.text); {
		case t.closes():
			last := len(o.open) - 1
			container := &o.parts[o.open[last]]
			container.end, container.next, o.open = uint32(t.end), count, o.open[:last]
			return nil
		case count == maxParts:
			return tooLarge()
		case !kind.IsScalar():
			o.open = append(o.open, count)
		case kind == String:
			_, err = Unquote(t.text, &o.scratch)
		}
		o.parts = append(o.parts, part{uint32(t.end - len(t.text)), uint32(t.end), count + 1})
		return err
	})
}

// Bytes returns the node's text.
func (n Node) Bytes() []byte {
	p := n.outline.parts[n.index]
	return n.outline.text[p.start:p.end]
}

// Kind returns what n is.
func (n Node) Kind() Kind { return kindOf(n.Bytes()) }

// characters returns those of a string, which last until another's are asked for.
func (n Node) characters() []byte {
	text, _ := Unquote(n.Bytes(), &n.outline.scratch) // Read has tried it.
	return text
}

// AppendText appends the node's text.
func (n Node) AppendText(dst []byte) []byte { return append(dst, n.Bytes()...) }

// AppendUnquoted appends a string's characters, or any other value's text.
func (n Node) AppendUnquoted(dst []byte) []byte {
	if n.Kind() == String {
		return append(dst, n.characters()...)
	}
	return n.AppendText(dst)
}

// Members yields an object's keys and values, or an array's elements with no key.
// A key lasts until the next string is read.
func (n Node) Members() iter.Seq2[[]byte, Node] {
	return func(yield func([]byte, Node) bool) {
		o, keyed := n.outline, n.Kind() == Object
		for i := n.index + 1; i < o.parts[n.index].next; i = o.parts[i].next {
			var key []byte
			if keyed {
				key = Node{o, i}.characters()
				i++
			}
			if !yield(key, Node{o, i}) {
				return
			}
		}
	}
}

// Len returns the number of members.
func (n Node) Len() (count int) {
	for range n.Members() {
		count++
	}
	return count
}

// Element returns an array's element. A negative index counts from the end.
func (n Node) Element(i int) (Node, bool) {
	if n.Kind() != Array {
		return Node{}, false
	}
	if i < 0 {
		i += n.Len()
	}
	for _, element := range n.Members() {
		if i == 0 {
			return element, true
		}
		i--
	}
	return Node{}, false
}

// Field returns an object's last value for a key.
func (n Node) Field(key []byte) (field Node, found bool) {
	if n.Kind() != Object {
		return Node{}, false
	}
	for name, value := range n.Members() {
		if bytes.Equal(name, key) {
			field, found = value, true
		}
	}
	return field, found
}

// AppendWithoutNulls appends the node without spaces and null fields, and if asked without null elements.
func (n Node) AppendWithoutNulls(dst []byte, inArrays bool) []byte {
	kind, text := n.Kind(), n.Bytes()
	if kind == String {
		return AppendQuoted(dst, n.characters())
	}
	if kind.IsScalar() {
		return append(dst, text...)
	}
	dst = append(dst, text[0])
	first := len(dst)
	for key, member := range n.Members() {
		if member.Kind() == Null && (inArrays || kind == Object) {
			continue
		}
		if len(dst) > first {
			dst = append(dst, ',')
		}
		if kind == Object {
			dst = append(AppendQuoted(dst, key), ':')
		}
		dst = member.AppendWithoutNulls(dst, inArrays)
	}
	return append(dst, text[len(text)-1])
}
