package worker

import (
	"context"
	"fmt"

	"hearth/workspace/wire"
)

func appraise(ctx context.Context, c *call, args wire.NameArgs) (a wire.Appraisal, err error) {
	dir, err := c.workspace(args.Name)
	if err != nil {
		return a, err
	}
	if running := c.family.Within(dir); len(running) > 0 {
		a.Reasons = append(a.Reasons, fmt.Sprintf("%s in it, such as %q", count(len(running), "process running", "processes running"), running[0]))
	}
	if repository, _ := checkedOut(dir); repository {
		a.Reasons = append(a.Reasons, c.unpushed(ctx, dir)...)
	} else if !vacant(dir) {
		a.Reasons = append(a.Reasons, "files that are in no git repository")
	}
	return a, nil
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
