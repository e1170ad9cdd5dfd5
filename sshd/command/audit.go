package command

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

const maxAuditRecords = 10_000

func auditCommands() []command {
	return []command{{
		name: "audit", arguments: "[NAME] [-n N] [--json]", summary: "print the latest logins, commands, approvals and admin acts",
		words: 1, admin: true, define: defineAudit,
	}}
}

func defineAudit(flags *pflag.FlagSet) func(*call) error {
	n, asJSON := flags.IntP("lines", "n", 50, "print the last `N` records"), jsonFlag(flags)
	return func(c *call) error {
		if *n < 1 || *n > maxAuditRecords {
			return usagef("-n takes a number from 1 to the limit of %d; for more, read audit.log on the host", maxAuditRecords)
		}
		records, err := c.Desk.Audit.Tail(*n, c.word(0))
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(c, append([]json.RawMessage{}, records...))
		}
		rows := [][]string{{"TIME", "USER", "EVENT", "DETAILS"}}
		for _, record := range records {
			rows = append(rows, auditRow(record))
		}
		c.printTable(rows)
		return nil
	}
}

func auditRow(record json.RawMessage) []string {
	var head struct {
		Time        time.Time
		User, Event string
	}
	var fields map[string]json.RawMessage
	_, _ = json.Unmarshal(record, &head), json.Unmarshal(record, &fields) // Tail returns only objects
	var details []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if name != "time" && name != "user" && name != "event" {
			details = append(details, name+"="+string(fields[name]))
		}
	}
	return []string{head.Time.Format(time.DateTime), head.User, head.Event, strings.Join(details, " ")}
}
