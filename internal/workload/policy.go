package workload

// A Policy trims a chat as clients and simple proxies do. Once the prompt passes Trigger, it drops the
// oldest batches until the prompt is under Target; both are shares of the window. It always keeps the
// head and the recent tail.
type Policy struct {
	Name            string
	Trigger, Target float64
}

// Sliding is the naive policy: it drops as little as it can, and so cuts on nearly every turn.
var Sliding = Policy{"sliding", 0.875, 0.875}

// Policies are Sliding and two that cut deeper and then hold the cut.
var Policies = []Policy{Sliding, {"hold-75-55", 0.75, 0.55}, {"hold-70-30", 0.70, 0.30}}

// First returns the oldest batch after the head that a request keeps, for [Conversation.Messages].
// Sizes holds the tokens of every batch so far, the request's own last.
func (p Policy) First(sizes []int, window int) int {
	first, size := 1, sizes[0]
	for k := 1; k < len(sizes); k++ {
		size += sizes[k]
		if float64(size) <= p.Trigger*float64(window) {
			continue
		}
		for tail := TailStart(sizes[:k+1], RecentTail(window)); first < tail && float64(size) > p.Target*float64(window); first++ {
			size -= sizes[first]
		}
	}
	return first
}

// RecentTail is how many of the newest tokens no cut may take.
func RecentTail(window int) int { return min(4096, window/4) }

// TailStart returns the oldest batch after the head from which the rest of sizes fits in tokens.
// The last batch always counts, whatever its size.
func TailStart(sizes []int, tokens int) int {
	first := len(sizes) - 1
	for sum := sizes[first]; first > 1 && sum+sizes[first-1] <= tokens; sum += sizes[first] {
		first--
	}
	return max(1, first)
}
