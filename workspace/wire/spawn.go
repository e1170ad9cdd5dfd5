package wire

// Spawn runs a program that the user has configured, such as a hook or an MCP
// server. It exchanges frames as Shell does, and is guarded as Run is.
const Spawn Op[SpawnArgs, Exit] = "spawn"

// SpawnArgs name a program, or else a Command for the shell. It starts in the workspace.
type SpawnArgs struct {
	Argv    []string `json:"argv,omitempty"`
	Command string   `json:"command,omitempty"`
}

// A SettingsFile is one of Claude Code's JSON files, or a further TOML file, as it is stored.
type SettingsFile struct {
	Path    string `json:"path"` // "~/…" in the home folder, else relative to the workspace
	Content []byte `json:"content,omitempty"`
	Problem string `json:"problem,omitempty"` // why it cannot be read
	// GuardsOnly marks a file that is not in use, as when another takes its place. What it forbids holds all the same.
	GuardsOnly bool `json:"guards_only,omitempty"`
}
