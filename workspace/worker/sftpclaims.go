package worker

import (
	"context"
	"encoding/binary"
	"io"
	"path/filepath"
	"sync"

	"hearth/workspace/authors"
)

// The types of packet that matter here; see draft-ietf-secsh-filexfer-02.
const (
	sftpOpen     = 3
	sftpClose    = 4
	sftpSetstat  = 9
	sftpRemove   = 13
	sftpMkdir    = 14
	sftpRmdir    = 15
	sftpRename   = 18
	sftpSymlink  = 20
	sftpHandle   = 102
	sftpExtended = 200

	sftpReadOnly = 1 // the flags of an open that changes nothing

	// maxSFTPHead is as much of a request as can hold two paths.
	maxSFTPHead = 9 << 10
)

// sftpClaims reads along on an SFTP connection, since package sftp does not say what it changes. It claims each path
// for the person before the server touches it, until the server has answered every request and has no file open.
type sftpClaims struct {
	io.ReadWriteCloser
	call              *call
	requests, answers packetScanner

	mu               sync.Mutex
	pending, handles int
	activity         *authors.Activity // nil while nothing is claimed
	end              func()
}

func (s *sftpClaims) Read(p []byte) (int, error) {
	n, err := s.ReadWriteCloser.Read(p)
	s.requests.scan(p[:n], s.request)
	return n, err
}

func (s *sftpClaims) Write(p []byte) (int, error) {
	s.answers.scan(p, s.answer)
	return s.ReadWriteCloser.Write(p)
}

func (s *sftpClaims) request(packet []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending++
	if packet[0] == sftpClose {
		s.handles = max(s.handles-1, 0)
	}
	for _, path := range changedPaths(packet) {
		if s.activity == nil {
			s.activity = s.call.activity("")
			s.activity.Exact = true
			s.end = s.call.checkpoints.Begin(context.Background(), "", s.activity)
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(s.call.work, path)
		}
		// A write follows a link in the last place, and a rename does not.
		if dir, err := followLinks(filepath.Dir(path), maxLinks); err == nil {
			path = filepath.Join(dir, filepath.Base(path))
		}
		s.activity.Claim(path)
		if target, err := followLinks(path, maxLinks); err == nil && target != path && packet[0] != sftpRemove {
			s.activity.Claim(target)
		}
	}
}

func (s *sftpClaims) answer(packet []byte) {
	s.mu.Lock()
	s.pending--
	if packet[0] == sftpHandle {
		s.handles++
	}
	idle := s.pending == 0 && s.handles == 0
	s.mu.Unlock()
	if idle {
		s.release(false)
	}
}

// release ends the claims, unless a request has come meanwhile and the connection is not over.
func (s *sftpClaims) release(over bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.activity != nil && (over || s.pending == 0) {
		s.end()
		s.activity = nil
	}
}

// changedPaths returns the paths that a request changes, from the start of its packet.
func changedPaths(packet []byte) []string {
	rest := packet[min(len(packet), 5):] // past its type and its ID
	next := func() string {
		if len(rest) < 4 {
			return ""
		}
		end := 4 + min(uint64(binary.BigEndian.Uint32(rest)), uint64(len(rest)-4))
		text := string(rest[4:end])
		rest = rest[end:]
		return text
	}
	switch packet[0] {
	case sftpOpen:
		if path := next(); len(rest) >= 4 && binary.BigEndian.Uint32(rest) != sftpReadOnly {
			return []string{path}
		}
	case sftpSetstat, sftpRemove, sftpMkdir, sftpRmdir:
		return []string{next()}
	case sftpRename:
		return []string{next(), next()}
	case sftpSymlink: // OpenSSH sends the target first, and package sftp follows it
		next()
		return []string{next()}
	case sftpExtended:
		switch next() {
		case "posix-rename@openssh.com":
			return []string{next(), next()}
		case "hardlink@openssh.com":
			next()
			return []string{next()}
		}
	}
	return nil
}

// A packetScanner finds the packets in one direction of an SFTP connection.
type packetScanner struct {
	head []byte // the packet's length, and then its start
	skip uint32 // the bytes of the last packet that have yet to pass
}

// scan calls found with the start of each packet, from its type on, as soon as enough of it has passed.
func (s *packetScanner) scan(data []byte, found func(packet []byte)) {
	for len(data) > 0 {
		skipped := min(uint64(s.skip), uint64(len(data)))
		s.skip -= uint32(skipped)
		data = data[skipped:]

		taken := min(s.wanted()-len(s.head), len(data))
		s.head = append(s.head, data[:taken]...)
		data = data[taken:]
		if len(s.head) < s.wanted() {
			continue
		}
		length, packet := binary.BigEndian.Uint32(s.head), s.head[4:]
		s.skip = length - min(length, uint32(len(packet)))
		found(packet)
		s.head = s.head[:0]
	}
}

// wanted returns how much of the present packet is needed. That grows once its length and its type are known.
func (s *packetScanner) wanted() int {
	const lengthAndType, write, firstAnswer = 5, 6, 101
	if len(s.head) < lengthAndType || s.head[4] == write || s.head[4] >= firstAnswer && s.head[4] != sftpExtended {
		return lengthAndType
	}
	return max(4+int(min(binary.BigEndian.Uint32(s.head), maxSFTPHead)), lengthAndType)
}
