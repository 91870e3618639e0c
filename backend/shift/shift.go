// Package shift reproduces how llama-server matches a prompt against its cache,
// including chunk reuse (n_cache_reuse), which slides cached runs over deleted
// text. The simulated server and the cache predictions both rest on it.
package shift

// Common returns the length of the longest common prefix of a and b.
func Common(a, b []int32) int {
	n := min(len(a), len(b))
	for i, token := range a[:n] {
		if token != b[i] {
			return i
		}
	}
	return n
}

// Reusable returns how many leading tokens of prompt llama-server takes from
// cached when n_cache_reuse is minRun, before the step back of one token that
// it makes when the whole prompt is cached. A minRun of 0 gives the common prefix.
//
// Only cached tokens can be skipped, so any number of deletions survive, while
// an insertion or a kept run shorter than minRun ends the reuse.
func Reusable(cached, prompt []int32, minRun int) int {
	reused := Common(cached, prompt)
	if minRun <= 0 {
		return reused
	}
	for at := reused; at < len(cached) && reused < len(prompt); {
		if run := Common(cached[at:], prompt[reused:]); run >= minRun {
			at += run
			reused += run
		} else {
			at++
		}
	}
	return reused
}
