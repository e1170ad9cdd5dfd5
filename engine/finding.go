package engine

// A Level is how much a finding matters.
type Level string

// The levels.
const (
	Fine    Level = "ok"
	Warning Level = "warning"
	Fault   Level = "error"
)

// A Finding is one line of a doctor's report. It holds no secret.
type Finding struct {
	Level Level `json:"level"`
	// Code is stable, such as "mcp.failed". docs/doctor.md lists them all.
	Code   string `json:"code"`
	Text   string `json:"text"`
	Remedy string `json:"remedy,omitempty"` // of any that is not Fine
}

// CheckFailed stands in for the findings of a check that has panicked.
func CheckFailed(err error) Finding {
	return Finding{Fault, "doctor.failed", "a check did not finish: " + err.Error(), "report this as a bug in Hearth"}
}
