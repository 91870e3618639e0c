package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A fact is one sentence that can be asked about. Its answer is the last word.
type fact struct {
	question, cue, answer string
}

func (f fact) String() string { return f.cue + " " + f.answer + "." }

var topics = []struct{ question, cue, answers string }{
	{"Which city does %s live in?", "%s lives in", "Paris Rome Berlin Tokyo Boston Sydney Dublin Madrid Cairo Toronto Vienna Seattle"},
	{"What colour is %s's car?", "%s's car is", "red blue green yellow black white orange purple silver brown pink grey"},
	{"What pet does %s have?", "%s has a pet", "rabbit snake turtle horse goat duck mouse frog spider pig fox lizard"},
	{"What is %s's job?", "%s works as a", "nurse pilot farmer lawyer teacher painter chef doctor judge writer driver singer"},
	{"What instrument does %s play?", "%s plays the", "piano guitar violin drums flute trumpet organ harp"},
	{"What fruit does %s grow?", "%s grows", "apples grapes oranges bananas strawberries cherries pears peaches"},
	{"Which language is %s learning?", "%s is learning", "French German Spanish Italian Japanese Russian Greek Arabic Dutch Korean"},
}

var people = strings.Fields(`Alice Bruno Clara David Elena Felix Grace Henry Irene Jacob Karen Lucas Maria
	Nathan Olivia Peter Quinn Rachel Samuel Tina Victor Wendy Xavier Yvonne Zoe Adam Bella Carlos Diana Ethan
	Fiona George Hannah Ivan Julia Kevin Laura Martin Nina Oscar Paula Robert Sophie Thomas Ursula Walter`)

var (
	openers = []string{"Here is another guest.", "I heard something today.", "One more for the list.", "Please note this.", "I nearly forgot.", "News from this morning."}
	chores  = []string{"book the hall", "print the invitations", "borrow more chairs", "order the cake", "check the weather", "find a photographer", "plan the seating", "test the speakers", "buy candles", "call the caterer"}
	times   = []string{"before the weekend", "by Thursday", "when the shops open", "after lunch", "as soon as we can", "next week"}
	replies = []string{"Thanks, I have noted that.", "Good to know.", "Understood.", "That is on the list now.", "All right, I will remember."}
	advice  = []string{"It is best to %s first, since that takes the longest.", "I would %s early, so that nothing is left for the last day.", "Ask a friend to help you %s, and it will go faster.", "Do not forget to %s, because it is easy to miss."}
)

// An author writes one chat about a party and its guests.
type author struct {
	*rand.Rand
	people []string
	told   int
}

func newAuthor(seed uint64) *author {
	a := &author{Rand: rand.New(rand.NewPCG(seed, 0)), people: slices.Clone(people)}
	a.Shuffle(len(a.people), func(i, j int) { a.people[i], a.people[j] = a.people[j], a.people[i] })
	return a
}

func (a *author) pick(from []string) string { return from[a.IntN(len(from))] }

// fact moves a person on to the next topic each time they come round, so no question has two answers.
func (a *author) fact() fact {
	seat, round := a.told%len(a.people), a.told/len(a.people)
	a.told++
	name, topic := a.people[seat], topics[(seat+round)%len(topics)]
	return fact{fmt.Sprintf(topic.question, name), fmt.Sprintf(topic.cue, name), a.pick(strings.Fields(topic.answers))}
}

func (a *author) exchange() exchange {
	f := a.fact()
	return exchange{
		fact:  f,
		user:  fmt.Sprintf("%s %s We also have to %s %s.", a.pick(openers), f, a.pick(chores), a.pick(times)),
		reply: a.pick(replies) + " " + fmt.Sprintf(a.pick(advice), a.pick(chores)),
	}
}

// sample returns at most n of the facts, in a random order.
func (a *author) sample(facts []fact, n int) []fact {
	var chosen []fact
	for _, i := range a.Perm(len(facts))[:min(n, len(facts))] {
		chosen = append(chosen, facts[i])
	}
	return chosen
}
