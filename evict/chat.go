package evict

// Chat is the conversation, read on demand: a long history is mostly evicted,
// and is then neither decoded nor counted.
type Chat interface {
	Len() int
	Role(i int) Role
	Message(i int) Message
	// Tokens is the size of the span once clips are applied. A span that
	// starts at 0 includes the system prompt and the tools.
	Tokens(s Span, clips []Clip) int
	// Measure is the size of a text.
	Measure(text string) int
}

// Role is who speaks.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is what a digest needs of a message.
type Message struct {
	Text   string
	Calls  []Call
	CallID string
	// Asides are the system messages that follow it.
	Asides []string
}

// Call is one use of a tool, with each argument as text.
type Call struct {
	ID, Name string
	Args     map[string]string
}

// Span is the messages from From up to, but not including, To.
type Span struct{ From, To int }

// Has reports whether message i is in the span.
func (s Span) Has(i int) bool { return s.From <= i && i < s.To }

// longRun is how many messages in a row of the user, or of the assistant, make one round.
// Without the bound, a chat in which only one side speaks could never be cut.
const longRun = 8

// A Breaker is a Chat in which rounds also start where the roles alone would not say so.
type Breaker interface{ Breaks(i int) bool }

func breaks(c Chat, i int) bool {
	b, ok := c.(Breaker)
	return ok && b.Breaks(i)
}

func startsRound(c Chat, i int) bool {
	if i == 0 || i == c.Len() || breaks(c, i) {
		return true
	}
	role := c.Role(i)
	if role == Assistant && c.Role(i-1) != Assistant {
		return true
	}
	if role != User && role != Assistant {
		return false
	}
	for j := i - longRun; j < i; j++ {
		if j < 0 || c.Role(j) != role {
			return false
		}
	}
	return true
}

// RoundAt returns the round that holds message i.
func RoundAt(c Chat, i int) Span {
	s := Span{i, i + 1}
	for !startsRound(c, s.From) {
		s.From--
	}
	for !startsRound(c, s.To) {
		s.To++
	}
	return s
}

// Opening returns the first round, which holds the first user message even after an assistant's greeting.
func Opening(c Chat) Span {
	if c.Len() == 0 {
		return Span{}
	}
	return RoundAt(c, 0)
}

// Rounds splits a span that starts and ends with a round.
func Rounds(c Chat, s Span) []Span {
	var rounds []Span
	for from, i := s.From, s.From+1; i <= s.To; i++ {
		if i == s.To || startsRound(c, i) {
			rounds, from = append(rounds, Span{from, i}), i
		}
	}
	return rounds
}

// Carrier returns the newest message that can take added text, or -1. A final
// assistant message cannot, because the server continues it.
func Carrier(c Chat) int {
	i := c.Len() - 1
	for i >= 0 && (c.Role(i) == Assistant || c.Role(i) == Folded) {
		i--
	}
	return i
}

// newest returns where the part that no cut takes begins: the last round and,
// if that is only a reply for the server to continue, the round that it answers.
func newest(c Chat) int {
	if i := Carrier(c); i >= 0 {
		return RoundAt(c, i).From
	}
	return 0
}

// tailStart returns where the newest rounds that fit in budget begin, not before floor.
func tailStart(c Chat, clips []Clip, floor, budget int) int {
	from, always := c.Len(), newest(c)
	for from > floor {
		round := RoundAt(c, from-1)
		if budget -= c.Tokens(round, clips); budget < 0 && from <= always {
			break
		}
		from = round.From
	}
	return from
}

// asks returns the user's first and latest messages, which no cut takes.
func asks(c Chat) []Span {
	first, last := 0, c.Len()-1
	for first <= last && c.Role(first) != User {
		first++
	}
	if first > last {
		return nil
	}
	for c.Role(last) != User {
		last--
	}
	return append(openReply(c, last), askAt(c, first), askAt(c, last))
}

// openReply returns the round of the plain reply that the assistant went on from by itself, if that
// is the one reply between the user's last words and message i. Templates that make users and plain
// replies take turns need it before the user's next message.
func openReply(c Chat, i int) (round []Span) {
	for j := i - 1; j >= 0 && c.Role(j) != User; j-- {
		if j+1 < i && c.Role(j) == Assistant && c.Role(j+1) == Assistant && c.Message(j).Calls == nil {
			if round != nil {
				return nil
			}
			round = []Span{RoundAt(c, j)}
		}
	}
	return round
}

// askAt returns what must stay with user message i. A plain reply before it
// comes along, so that the roles still alternate once what lay between is gone.
func askAt(c Chat, i int) Span {
	round := RoundAt(c, i)
	from := round.To
	for from > round.From && c.Role(from-1) != Tool {
		from--
	}
	if from > i {
		return round // the user spoke between a call and its result
	}
	return Span{from, round.To}
}
