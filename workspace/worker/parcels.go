package worker

import (
	"bufio"
	"cmp"
	"context"

	"hearth/workspace/parcel"
	"hearth/workspace/wire"
)

var parcelHandlers = []handler{simple(wire.Pack, pack), streaming(wire.Unpack, unpack)}

func (m *machine) parcelFolders() parcel.Folders {
	return parcel.Folders{parcel.Home: m.home, parcel.State: m.state, parcel.Work: m.work}
}

func pack(ctx context.Context, c *call, _ wire.None) (wire.Packed, error) {
	defer c.checkpoints.Hold()()
	c.packing.Add(1)
	defer c.packing.Add(-1)
	frames := wire.DataWriter{Stream: c.stream}
	out := bufio.NewWriterSize(frames, wire.DataChunk)
	packed, err := parcel.Pack(ctx, c.parcelFolders(), isolatedCopier(c.family), out)
	if err != nil {
		return packed, err
	}
	return packed, cmp.Or(out.Flush(), frames.Close())
}

func unpack(_ context.Context, c *call, _ wire.None) error {
	in := &wire.DataReader{Next: func() (wire.Kind, []byte, error) { return wire.ReadFrame(c.stream) }}
	// Every worker writes these two as it starts.
	if err := parcel.Unpack(c.parcelFolders(), in, parcel.State+"/gitconfig", parcel.State+"/git-credential"); err != nil {
		return err
	}
	return wire.WriteJSON(c.stream, wire.Result, wire.None{})
}
