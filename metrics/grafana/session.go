package main

import "fmt"

// A session's series appear with its first turn already counted, which rate()
// would miss. That turn is often the costliest, so this board shows running totals.

func sessionTokens(kinds string) string {
	return fmt.Sprintf(`sum(sakur4_session_tokens_total{kind=~%q})`, kinds)
}

var session = board{
	uid: "sakur4-session", title: "Sakur4 session", about: "One session's running totals.", perSession: true,
	figures: []figure{
		source,
		{title: "Reuse share", about: aboutShare, unit: "percentunit",
			expr: fmt.Sprintf("clamp_min(%s - %s, 0) / (%s > 0)", sessionTokens("reused"), sessionTokens("primed"), sessionTokens("reused|prefilled"))},
		{title: "Tokens waited for", about: aboutWaited, unit: "short", expr: sessionTokens("prefilled|primed")},
		{title: "Turns", unit: "short", expr: `sum(sakur4_session_turns_total)`},
		{title: "Cuts", unit: "short", expr: `sum(sakur4_session_cuts_total)`},
		{title: "Window use", unit: "percentunit",
			expr: `max(sum by (instance) (sakur4_session_prompt_tokens) / sum by (instance) (sakur4_session_window_tokens))`},
	},
	rows: []row{
		{"Prompt", []graph{
			{title: "The latest prompt, by category", about: "Each drop is a cut.", unit: "short", stacked: true,
				series: []series{{"{{category}}", `sum by (category) (sakur4_session_prompt_tokens)`}}},
		}},
		{"Cache", []graph{
			{title: "Tokens read so far", about: aboutRead,
				unit: "short", stacked: true, series: []series{
					{"prefilled", sessionTokens("prefilled")},
					{"primed", sessionTokens("primed")},
					{"background", sessionTokens("background")},
				}},
			{title: "Tokens reused so far", unit: "short", series: []series{{"reused", sessionTokens("reused")}}},
			{title: "Tokens read again so far", unit: "short", stacked: true,
				series: []series{{"{{cause}}", `sum by (cause) (sakur4_session_tokens_read_again_total)`}}},
		}},
	},
}
