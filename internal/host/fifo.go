package host

// keptMessages is the most room that an empty fifo keeps.
const keptMessages = 64

// fifo is a queue that allocates nothing while it stays short.
type fifo struct {
	messages []Message
	// popped counts the leading ones, which are gone.
	popped int
}

func (f *fifo) len() int { return len(f.messages) - f.popped }

func (f *fifo) first() Message { return f.messages[f.popped] }

func (f *fifo) push(message Message) { f.messages = append(f.messages, message) }

func (f *fifo) pop() Message {
	message := f.first()
	if f.messages[f.popped], f.popped = nil, f.popped+1; f.popped >= f.len() {
		left := copy(f.messages, f.messages[f.popped:])
		clear(f.messages[left:])
		f.messages, f.popped = f.messages[:left], 0
	}
	if len(f.messages) == 0 && cap(f.messages) > keptMessages {
		f.messages = nil
	}
	return message
}
