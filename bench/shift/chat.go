package main

import (
	"fmt"
	"slices"
	"strings"
)

const (
	headFacts   = 5
	digestFacts = 4
	maxDigests  = 5
)

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// An exchange is a user message and its reply. The one that a cut arrived with carries the cut's digest.
type exchange struct {
	fact        fact
	user, reply string
	digest      digest
}

// A digest restates some facts of the messages that a cut deleted.
type digest []fact

func (d digest) String() string {
	if len(d) == 0 {
		return ""
	}
	return "\nNotes from earlier messages: " + sentences(d)
}

func sentences(facts []fact) string {
	var parts []string
	for _, f := range facts {
		parts = append(parts, f.String())
	}
	return strings.Join(parts, " ")
}

// A chat is what is left of a conversation in the window.
type chat struct {
	head    []fact
	digests []digest // those whose own message is gone; they now end the head
	tail    []exchange
}

func (c *chat) messages() []message {
	var first strings.Builder
	fmt.Fprintf(&first, "I am planning a party, and I will tell you about the guests. %s", sentences(c.head))
	for _, d := range c.digests {
		first.WriteString(d.String())
	}
	messages := []message{
		{"system", "You are a helpful assistant. Answer questions about the guests in one short sentence."},
		{"user", first.String()},
	}
	// The reply to the head is deleted with the first cut, like any other old message.
	for i, e := range c.tail {
		if i > 0 {
			messages = append(messages, message{"user", e.user + e.digest.String()})
		}
		messages = append(messages, message{"assistant", e.reply})
	}
	return messages
}

// cut keeps the last n replies and the user messages between them, and returns the facts that went.
// It only deletes: a digest that leaves the tail closes up behind the head.
func (c *chat) cut(n int) (evicted []fact) {
	first := len(c.tail) - n
	for _, e := range c.tail[1 : first+1] {
		evicted = append(evicted, e.fact)
		if len(e.digest) > 0 {
			c.digests = append(c.digests, e.digest)
		}
	}
	c.digests = c.digests[max(0, len(c.digests)-maxDigests):]
	c.tail = c.tail[first:]
	return evicted
}

var places = []string{"head", "digest", "tail"}

// facts lists what the window still says, in the order of places.
func (c *chat) facts() [][]fact {
	digested, recent := slices.Concat(c.digests...), []fact(nil)
	for _, e := range c.tail[1:] {
		digested = append(digested, e.digest...)
		recent = append(recent, e.fact)
	}
	return [][]fact{c.head, digested, recent}
}
