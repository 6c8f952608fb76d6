package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"virtgo.kubevirt/internal/guard"
	"virtgo.kubevirt/internal/kube/client"
)

// outagesBeforeStopping is how many VMs in a row may find the cluster out of order. Each has tried for the whole
// request timeout by then, so trying a thousand would take half an hour.
const outagesBeforeStopping = 5

// turns is a lock that several may hold at once. A VM keeps its turn through retries, so a server that
// answers 429 slows the whole fleet down.
type turns chan struct{}

func (t turns) Lock() { t <- struct{}{} }

func (t turns) Unlock() { <-t }

// pace bounds how many VMs are worked on at once, and counts those that are done.
type pace struct {
	turns turns

	mu      sync.Mutex
	tally   tally
	outages int
}

type tally struct{ finished, failed int }

func newPace(concurrency int) *pace { return &pace{turns: make(turns, concurrency)} }

// each starts work for the members in order, each with a turn, and waits for all that it started.
// It returns why it did not start them all.
func (p *pace) each(ctx context.Context, members []*member, work func(*member)) (stopped error) {
	var group errgroup.Group
	for _, m := range members {
		p.turns.Lock()
		if stopped = p.reasonToStop(ctx); stopped != nil {
			p.turns.Unlock()
			break
		}
		group.Go(guard.Panics(func() error {
			defer p.turns.Unlock()
			work(m)
			return nil
		}))
	}
	return errors.Join(group.Wait(), stopped)
}

func (p *pace) reasonToStop(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return errors.New("the task was cut short")
	case p.outages >= outagesBeforeStopping:
		return fmt.Errorf("the task stopped, since the cluster could not serve %d VMs in a row", p.outages)
	default:
		return nil
	}
}

// finish counts a VM as done.
func (p *pace) finish(err error) tally {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tally.finished++
	if err != nil {
		p.tally.failed++
	}
	if client.IsOutage(err) {
		p.outages++
	} else {
		p.outages = 0
	}
	return p.tally
}

func (p *pace) done() tally {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tally
}
