package main

import (
	"fmt"

	"sakur4/backend/embedded"
)

// agent is how to run one client without a terminal.
type agent struct {
	name, program string
	// first and next are the arguments before the opening message, and before a later one in the same chat.
	first, next []string
	// quiet and quietFiles switch off update checks, downloads and telemetry.
	quiet      []string
	quietFiles map[string]string
	// tool reads a file, given arguments with its name for the %s.
	tool, arguments string
}

func (a agent) read(file string) embedded.Call {
	return embedded.Call{Name: a.tool, Arguments: fmt.Sprintf(a.arguments, file)}
}

var agents = []agent{
	{
		name: "pi", program: "pi", first: []string{"-p"}, next: []string{"--continue", "-p"},
		quiet: []string{"PI_OFFLINE=1", "PI_SKIP_VERSION_CHECK=1", "PI_TELEMETRY=0"},
		tool:  "read", arguments: `{"path":"%s"}`,
	},
	{
		name: "opencode", program: "opencode", first: []string{"run", "--pure"}, next: []string{"run", "--pure", "--continue"},
		quiet: []string{
			"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
			"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "npm_config_offline=true",
		},
		tool: "read", arguments: `{"filePath":"%s"}`,
	},
	{
		name: "codex", program: "codex",
		first: []string{"exec", "--profile", "sakur4", "--strict-config", "--skip-git-repo-check"},
		next:  []string{"exec", "--profile", "sakur4", "--strict-config", "--skip-git-repo-check", "resume", "--last"},
		quietFiles: map[string]string{"~/.codex/config.toml": `check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
features = { plugins = false, remote_plugin = false, apps = false, daemon_auto_start = false, daemon_updates = false }
`},
		tool: "exec_command", arguments: `{"cmd":"cat %s"}`,
	},
	{
		name: "claude-code", program: "claude", first: []string{"-p"}, next: []string{"--continue", "-p"},
		quiet: []string{"DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1"},
		tool:  "Read", arguments: `{"file_path":"%s"}`,
	},
}
