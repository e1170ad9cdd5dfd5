package wire

import (
	"errors"
	"io"
)

// maxChunk is the most that is copied, or sent in a frame of a [Conn], at a time.
const maxChunk = 256 << 10

// Copy is [io.Copy] by plain reads and writes, with a buffer that grows while reads fill it.
// Each hop wakes another process, so a bulk transfer wants few large writes, and an idle connection little memory.
func Copy(to io.Writer, from io.Reader) error {
	for buf := make([]byte, 8<<10); ; {
		n, err := from.Read(buf)
		if n > 0 {
			if _, err := to.Write(buf[:n]); err != nil {
				return err
			}
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case n == len(buf) && n < maxChunk:
			buf = make([]byte, 2*n)
		}
	}
}
