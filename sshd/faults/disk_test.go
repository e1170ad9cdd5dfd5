//go:build linux

package faults

import (
	"regexp"
	"testing"
)

const (
	unsaved  = "the session cannot be saved"
	reserved = "down to its reserve"
)

func TestOnAFullDiskSessionsPauseAndThenLoseNothing(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.configure("[limits]\nreserve = 0")
	s.expected = regexp.MustCompile(`disk is full|disk I/O error|cannot record the end of a turn.*restarting`)
	v := s.mountVolume()
	s.open("ada", "bob")
	l := s.newLoad(unsaved)
	l.employ(2, s.users...)

	roll := dice("disk")
	for round := range byForm(2, 20) {
		l.awaitAnswers(1 + roll.IntN(2))
		told := func() int { return l.events.of("pause seen: "+unsaved) + l.events.of("prompt refused: "+unsaved) }
		before := told()
		s.eventually("someone is told that the disk is full", func() bool {
			v.fill() // again, since a file that goes leaves room
			return told() > before
		})
		c := s.connect(s.users[0])
		s.ask(c, "sessions")
		s.ask(c, "sh ls")
		s.must(c.Close())
		switch round % 4 { // a daemon must start on a full disk too, or nobody could log in to make room
		case 1:
			s.restart(s.Kill)
		case 3:
			s.restart(func() { s.must(s.Stop()) })
		}
		v.free()
	}
	l.finish()
}

func TestAUserWhoFillsTheDiskPausesTurnsUntilTheyMakeRoom(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.configure("[limits]\nreserve = \"16MB\"")
	s.expected = regexp.MustCompile(`disk is full|disk I/O error`) // it may fill between two looks
	s.mountVolume()
	s.open("ada", "bob")
	read := s.gauges()
	l := s.newLoad(reserved + "|" + unsaved)
	l.employ(2, s.users[0])

	bob := s.connect(s.users[1])
	for range byForm(1, 10) {
		l.awaitAnswers(1)
		before := l.events.of("pause seen: " + reserved)
		if r := bob.run("sh head -c 100000000 /dev/zero >~/big"); r.Status <= 0 {
			t.Fatalf("the disk did not fill: %+v", r)
		}
		s.eventually("a turn pauses for the reserve", func() bool { return l.events.of("pause seen: "+reserved) > before })
		if read()["hearth_disk_low"] != 1 {
			t.Error("the metrics do not say that the disk is low")
		}
		s.ask(bob, "sh rm ~/big")
		s.eventually("the disk has room", func() bool { return read()["hearth_disk_low"] == 0 })
	}
	l.finish()
}
