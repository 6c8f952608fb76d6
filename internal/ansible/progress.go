package ansible

import (
	"io"
	"strings"
	"sync"
	"time"
	"unicode"
)

const (
	// progressPrefix tells the action plugin which lines of stderr to show.
	progressPrefix   = "virtgo-progress: "
	progressInterval = 5 * time.Second
)

// progress prints the latest line once the interval has passed.
type progress struct {
	out   io.Writer
	scrub func(string) string

	mu              sync.Mutex
	due             time.Time
	latest, printed string
	timer           *time.Timer
	stopped         bool
}

func newProgress(out io.Writer, scrub func(string) string) *progress {
	return &progress{out: out, scrub: scrub, due: time.Now().Add(progressInterval)}
}

func (p *progress) report(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latest = line
	if p.timer == nil && !p.stopped && line != p.printed {
		p.timer = time.AfterFunc(time.Until(p.due), p.print)
	}
}

func (p *progress) print() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = nil
	if p.stopped || p.latest == p.printed || p.latest == "" {
		return
	}
	p.printed, p.due = p.latest, time.Now().Add(progressInterval)
	// Text from elsewhere must neither break the line nor steer the terminal.
	line := strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, p.scrub(p.latest))
	_, _ = io.WriteString(p.out, progressPrefix+line+"\n") // Progress that nobody reads is no failure.
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
	if p.timer != nil {
		p.timer.Stop()
	}
}
