package main

import "fmt"

const (
	reusedInRange = `sum(increase(sakur4_tokens_reused_total[$__range]))`
	readInRange   = `sum(increase(sakur4_tokens_prefilled_total[$__range]))`
	primedInRange = `sum(increase(sakur4_tokens_primed_total[$__range]))`

	// whenObserving hides an estimate's resting zero, which is no estimate.
	whenObserving = ` and on () sum(sakur4_requests_total{mode="observe-only"}) > 0`

	aboutShare  = "The share of prompt tokens that no client waited for. Primed tokens do not count as reused."
	aboutRead   = "Clients wait for prefilled and primed tokens. Background ones are read in a pause."
	aboutWaited = "Prefilled by the server for a client's request, plus primed by the proxy's own requests while a client waited."
)

var source = figure{
	title: "Figures", about: "The embedded backend simulates a server. Its figures are not measurements.",
	expr: `max(sakur4_simulated)`, words: []string{"Measured", "Simulated"},
}

// perMinute is a counter's rate, summed by the given label, if any.
func perMinute(counter, by string) string {
	return fmt.Sprintf("60 * sum by (%s) (rate(%s[$__rate_interval]))", by, counter)
}

// each is a counter's rate, as a series for every value of a label.
func each(label, counter string) []series {
	return []series{{"{{" + label + "}}", perMinute(counter, label)}}
}

func quantile(q float64, histogram, over string) string {
	return fmt.Sprintf("histogram_quantile(%g, sum by (le) (rate(%s_bucket[%s])))", q, histogram, over)
}

func quantiles(histogram string) []series {
	return []series{{"median", quantile(.5, histogram, "$__rate_interval")}, {"p99", quantile(.99, histogram, "$__rate_interval")}}
}

var overview = board{
	uid: "sakur4-overview", title: "Sakur4 overview", about: "What the prompts cost, and why.",
	figures: []figure{
		source,
		{title: "Reuse share", about: aboutShare, unit: "percentunit",
			expr: fmt.Sprintf("clamp_min(%[1]s - %[2]s, 0) / (%[1]s + %[3]s > 0)", reusedInRange, primedInRange, readInRange)},
		{title: "Tokens waited for", about: aboutWaited, unit: "short", expr: "round(" + readInRange + " + " + primedInRange + ")"},
		{title: "Cuts", unit: "short", expr: `round(sum(increase(sakur4_cuts_total[$__range])))`},
		{title: "Turns without figures", about: "The server reported nothing for these, so they are in no token total.", unit: "short",
			expr: `round(sum(increase(sakur4_turns_total{status="unknown"}[$__range])))`},
		{title: "Median overhead", about: "The proxy's own work before it forwards a request.", unit: "s",
			expr: quantile(.5, "sakur4_overhead_seconds", "$__range") + " >= 0"},
	},
	rows: []row{
		{"Cache", []graph{
			{title: "Tokens read per minute", about: aboutRead,
				unit: "short", stacked: true, series: []series{
					{"prefilled", perMinute("sakur4_tokens_prefilled_total", "")},
					{"primed", perMinute("sakur4_tokens_primed_total", "")},
					{"background", perMinute("sakur4_tokens_background_total", "")},
				}},
			{title: "Tokens reused per minute", about: "As the server reported them, primed tokens included.", unit: "short",
				series: []series{{"reused", perMinute("sakur4_tokens_reused_total", "")}}},
			{title: "Tokens read again per minute", about: "The page at /sakur4/ gives each miss's place and remedy.",
				unit: "short", stacked: true, series: each("cause", "sakur4_tokens_read_again_total")},
		}},
		{"Waiting", []graph{
			{title: "Time to first token", unit: "s", series: quantiles("sakur4_first_token_seconds")},
			{title: "Proxy overhead", unit: "s", series: quantiles("sakur4_overhead_seconds")},
			{title: "Seconds waited per minute", unit: "s", stacked: true,
				series: append(each("phase", "sakur4_wait_seconds_total"), series{"prefill", perMinute("sakur4_prefill_seconds_total", "")})},
		}},
		{"Window", []graph{
			{title: "Window use", unit: "percentunit", series: quantiles("sakur4_window_use_ratio")},
			{title: "Cuts per minute", unit: "short", stacked: true,
				series: []series{{"{{method}}, in a {{during}}", perMinute("sakur4_cuts_total", "method, during")}}},
			{title: "Tokens evicted and recalled per minute", unit: "short", series: []series{
				{"evicted", perMinute("sakur4_tokens_evicted_total", "")},
				{"recalled", perMinute("sakur4_tokens_recalled_total", "")},
			}},
		}},
		{"Turns", []graph{
			{title: "Turns per minute, by cache status", unit: "short", stacked: true, series: each("status", "sakur4_turns_total")},
			{title: "Turns per minute, by outcome", unit: "short", stacked: true, series: each("outcome", "sakur4_requests_total")},
			{title: "Faults per minute", unit: "short", stacked: true,
				series: append(each("part", "sakur4_faults_total"), series{"window stopped a reply", perMinute("sakur4_window_stops_total", "")})},
		}},
		{"Estimates, with --observe-only", []graph{
			{title: "Estimated tokens saved since the start", about: "It falls on a turn where the proxy would have cost more.", unit: "short",
				series: []series{{"estimate", "sum(sakur4_estimated_tokens_saved)" + whenObserving}}},
			{title: "Tokens read per minute, beside the estimate", unit: "short", series: []series{
				{"prefilled", perMinute("sakur4_tokens_prefilled_total", "") + whenObserving},
				{"estimate under the proxy's cuts", perMinute("sakur4_estimated_tokens_prefilled_total", "") + whenObserving},
			}},
		}},
	},
}
