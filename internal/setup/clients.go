package setup

import (
	"fmt"

	"sakur4/internal/access"
)

// Proxy is where a client finds the proxy.
type Proxy struct {
	// URL is the base address, without /v1.
	URL, Model string
}

// Client returns the settings that point a chat client at the proxy and switch its own compaction off.
func Client(name string, p Proxy) (Setup, error) {
	s, err := lookUp(clients, "client", name, p)
	s.Notes = append(s.Notes, "If llama-server has --api-key, put that key in place of "+access.NoKey+".")
	return s, err
}

var clients = []recipe[Proxy]{
	{[]string{"pi"}, pi},
	{[]string{"opencode"}, opencode},
	{[]string{"codex"}, codex},
	{[]string{"claude-code", "claude"}, claudeCode},
	{[]string{"open-webui", "openwebui"}, openWebUI},
	{[]string{"openai", "openai-sdk"}, openAI},
}

// endless is the window that clients are told of, so that none trims a chat or refuses to go on.
const endless = 10_000_000

func pi(p Proxy) Setup {
	return Setup{
		Files: []File{
			jsonFile("~/.pi/agent/models.json", `{"providers":{"sakur4":{"baseUrl":%s,"api":"openai-completions","apiKey":%q,
				"compat":{"supportsDeveloperRole":false,"sendSessionAffinityHeaders":true},"models":[{"id":%s,"contextWindow":%d}]}}}`,
				quote(p.URL+"/v1"), access.NoKey, quote(p.Model), endless),
			jsonFile("~/.pi/agent/settings.json", `{"defaultProvider":"sakur4","defaultModel":%s,"compaction":{"enabled":false}}`, quote(p.Model)),
		},
		Notes: []string{"compaction.enabled switches pi's own compaction off."},
	}
}

func opencode(p Proxy) Setup {
	return Setup{
		Files: []File{jsonFile("~/.config/opencode/opencode.json", `{"model":%s,"compaction":{"auto":false,"prune":false},
			"provider":{"sakur4":{"npm":"@ai-sdk/openai-compatible","options":{"baseURL":%s,"apiKey":%q},"models":{%s:{}}}}}`,
			quote("sakur4/"+p.Model), quote(p.URL+"/v1"), access.NoKey, quote(p.Model))},
		Notes: []string{"compaction.auto and compaction.prune switch off opencode's summaries and its clearing of old results."},
	}
}

func codex(p Proxy) Setup {
	return Setup{
		Files: []File{{"~/.codex/sakur4.config.toml", fmt.Sprintf(`model = %s
model_provider = "sakur4"
model_context_window = %d
model_auto_compact_token_limit = %[2]d

[model_providers.sakur4]
name = "sakur4"
base_url = %s
wire_api = "responses"
experimental_bearer_token = %q
`, quote(p.Model), endless, quote(p.URL+"/v1"), access.NoKey)}},
		Notes: []string{
			"Start it with `codex --profile sakur4`.",
			"Codex has no switch for its own compaction, so its window and its limit are set out of reach.",
		},
	}
}

func claudeCode(p Proxy) Setup {
	return Setup{
		Shell: exports(
			"ANTHROPIC_BASE_URL="+p.URL, "ANTHROPIC_AUTH_TOKEN="+access.NoKey,
			"ANTHROPIC_MODEL="+p.Model, "ANTHROPIC_DEFAULT_HAIKU_MODEL="+p.Model,
			"DISABLE_AUTO_COMPACT=1", "CLAUDE_CODE_ATTRIBUTION_HEADER=0", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		),
		Notes: []string{
			"DISABLE_AUTO_COMPACT switches Claude Code's own compaction off.",
			"CLAUDE_CODE_ATTRIBUTION_HEADER=0 removes the billing line that opens its system prompt.",
		},
	}
}

func openWebUI(p Proxy) Setup {
	return Setup{
		Shell: exports(
			"OPENAI_API_BASE_URL="+p.URL+"/v1", "OPENAI_API_KEY="+access.NoKey, "ENABLE_CONTEXT_COMPACTION=false",
			"ENABLE_FORWARD_USER_INFO_HEADERS=true", "FORWARD_SESSION_INFO_HEADER_CHAT_ID=X-Sakur4-Session",
		),
		Notes: []string{
			"Open WebUI keeps the address and its compaction setting from its first start. After that, change them in its admin settings.",
			"The last two variables make each chat a session. They also send the user's name and email address to each of its connections.",
		},
	}
}

func openAI(p Proxy) Setup {
	return Setup{
		Shell: exports("OPENAI_BASE_URL="+p.URL+"/v1", "OPENAI_API_KEY="+access.NoKey),
		Notes: []string{
			"The official SDKs read both variables, and compact nothing. Send the whole history each time, without previous_response_id.",
			"To name a session, add the header X-Sakur4-Session.",
		},
	}
}
