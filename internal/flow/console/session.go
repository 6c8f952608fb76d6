package console

import (
	"bytes"
	"io"

	"virtgo.kubevirt/internal/virt/serial"
)

// memory is how much of the console's output is kept, to search and to show.
const memory = 64 << 10

// session plays a script on a console.
type session struct {
	console io.ReadWriter
	// heard is the clean output, of which the first matched bytes are used up by earlier steps.
	heard   string
	matched int
	// line is the raw output since the last newline. It is cleaned anew as it grows, since an
	// escape sequence or a character can arrive in pieces. Its clean form starts at heard[settled].
	line    []byte
	settled int
	// done counts the finished steps, and typed is set once anything may have been sent.
	done  int
	typed bool
}

func (s *session) play(script Script, progress func(step int)) error {
	for _, move := range script {
		progress(s.done + 1)
		if err := s.expect(move); err != nil {
			return err
		}
		if move.keys != "" {
			s.typed = true
			if _, err := io.WriteString(s.console, move.keys); err != nil {
				return err
			}
		}
		s.done++
	}
	return nil
}

func (s *session) expect(move move) error {
	buffer := make([]byte, memory/4)
	for {
		s.matched = min(s.matched, len(s.heard))
		if found := move.pattern.FindStringIndex(s.heard[s.matched:]); found != nil {
			s.matched += found[1]
			return nil
		}
		count, err := s.console.Read(buffer)
		if s.hear(buffer[:count]); count == 0 && err != nil {
			return err
		}
	}
}

func (s *session) hear(raw []byte) {
	s.line = append(s.line, raw...)
	whole := bytes.LastIndexByte(s.line, '\n') + 1
	if len(s.line) > memory {
		whole = len(s.line)
	}
	settled := s.heard[:s.settled] + serial.Clean(string(s.line[:whole]))
	s.line = s.line[whole:]
	forgotten := max(0, len(settled)-memory)
	s.heard = settled[forgotten:] + serial.Clean(string(s.line))
	s.settled, s.matched = len(settled)-forgotten, max(0, s.matched-forgotten)
}
