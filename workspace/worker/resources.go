package worker

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"hearth/workspace/disk"
	"hearth/workspace/proc"
	"hearth/workspace/wire"
)

func inspect(_ context.Context, c *call, _ wire.None) (wire.Status, error) {
	census := c.family.Census()
	status := wire.Status{Processes: census.Processes, Memory: census.Resident}
	for _, l := range census.Listeners {
		port := wire.Port{Port: int(l.Address.Port()), Host: hostFor(l.Address.Addr()), PID: l.PID, Process: l.Name, Session: l.Getenv(wire.SessionVariable)}
		// A server often listens on both loopbacks.
		if !slices.ContainsFunc(status.Ports, func(p wire.Port) bool { return p.Port == port.Port && p.Host == port.Host }) {
			status.Ports = append(status.Ports, port)
		}
	}
	slices.SortStableFunc(status.Ports, func(a, b wire.Port) int { return a.Port - b.Port })
	return status, nil
}

func hostFor(address netip.Addr) string {
	if address.IsUnspecified() || address == netip.IPv6Loopback() || address == netip.AddrFrom4([4]byte{127, 0, 0, 1}) {
		return "localhost"
	}
	return address.String()
}

func measure(ctx context.Context, c *call, _ wire.None) (int64, error) {
	// An admin's backup must not take a user over their limit, since their processes could then never write again.
	isBackups := func(e disk.Entry) bool { return c.packing.Load() > 0 && c.parcelFolders().IsScratch(e) }
	used, err := disk.UsageExcept(ctx, isBackups, c.folders()...)
	return used + c.family.DeletedBytes(c.folders()...), err
}

func limit(_ context.Context, c *call, r wire.Ration) (wire.None, error) {
	l := proc.Limits{FileSize: cmp.Or(r.FileSize, proc.NoLimit), Paused: r.Paused}
	if r.Frozen {
		l.FileSize = 0
	}
	if c.confined() { // elsewhere the kernel would count all that the daemon's account runs
		l.Processes = r.Processes
	}
	return wire.None{}, c.family.Limit(l)
}
