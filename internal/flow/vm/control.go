package vm

import (
	"context"
	"sync"

	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/status"
)

// Control sees to one VM's power, under the task's deadline. It serves one goroutine.
type Control struct {
	*task.Task
	shared *Shared
	turn   sync.Locker
	ref    object.Ref

	// pair is the latest that is known.
	pair      power.Pair
	certainty certainty
	// lastVM outlasts the VM's deletion.
	lastVM object.Object
	feeds  *feeds
	// sent holds the requests that the current order has made, and recorded says that its change has been reported.
	sent     map[request]bool
	recorded bool
}

// certainty says how much of a Control's VM was just read from the server.
type certainty int

const (
	hearsay certainty = iota
	vmRead
	bothRead
)

// NewControl sends no request. shared may be nil. Close the Control afterwards.
func NewControl(t *task.Task, ref object.Ref, shared *Shared) *Control {
	c := &Control{Task: t, ref: ref, shared: shared}
	if shared != nil {
		c.turn = shared.Turn
	}
	return c
}

// until waits without the turn, and takes it again to gather evidence.
func (c *Control) until(ctx context.Context, waiter *wait.Waiter, goal wait.Goal) (verdict.Verdict, error) {
	if c.turn == nil {
		return waiter.Until(ctx, goal)
	}
	if gather := goal.Evidence; gather != nil {
		goal.Evidence = func(ctx context.Context) []string {
			c.turn.Lock()
			defer c.turn.Unlock()
			return gather(ctx)
		}
	}
	c.turn.Unlock()
	defer c.turn.Lock()
	return waiter.Until(ctx, goal)
}

// Close ends the Control's watches.
func (c *Control) Close() {
	if c.feeds != nil {
		c.feeds.stop()
	}
}

// Pair returns the VM and its VMI as they were last seen.
func (c *Control) Pair() power.Pair { return c.pair }

// Power sends what the goal takes, under any run strategy, and returns once KubeVirt will get there by itself.
// In check mode it only reports the change.
func (c *Control) Power(ctx context.Context, goal power.Goal) error {
	return c.driveAfresh(ctx, order{Goal: goal})
}

// Reach is Power, and then waits until the VM has arrived. target matters to a started one.
func (c *Control) Reach(ctx context.Context, goal power.Goal, target status.Target) error {
	return c.driveAfresh(ctx, order{Goal: goal, target: &target})
}

// Await waits for a goal without sending anything, and fails if the VM would need a request to get there.
func (c *Control) Await(ctx context.Context, goal power.Goal, target status.Target) error {
	return c.driveAfresh(ctx, order{Goal: goal, target: &target, passive: true})
}

func (c *Control) driveAfresh(ctx context.Context, order order) error {
	if err := c.Read(ctx); err != nil {
		return err
	}
	c.recorded = false
	return c.drive(ctx, order)
}

// Read fetches the VM and its VMI from the server.
func (c *Control) Read(ctx context.Context) error {
	c.certainty = hearsay
	return c.confirm(ctx)
}

// confirm fetches whatever part of the VM was not just read. The VM comes first: a start
// request leaves its queue only once the VMI exists, so in this order one of the two shows.
func (c *Control) confirm(ctx context.Context) error {
	if c.certainty == hearsay {
		stored, err := c.get(ctx, c.ref)
		if err != nil {
			return err
		}
		c.see(power.FromStatus(stored), vmRead)
	}
	if c.certainty == vmRead {
		vmi, err := c.get(ctx, c.vmiRef())
		switch {
		case err == nil:
			c.pair.VMI = vmi
		// kubevirt.core needs no permissions on VMIs, so a Role made for it has none.
		case !client.IsForbidden(err):
			return err
		}
		c.certainty = bothRead
	}
	return nil
}

// get reads an object. For a task that waits, an outage is only more to wait for.
func (c *Control) get(ctx context.Context, ref object.Ref) (found object.Object, err error) {
	if c.CheckMode || !c.Waiting.Wait && c.feeds == nil {
		return c.Client.Get(ctx, ref)
	}
	err = c.Waiter.Persist(ctx, c.Client, func() error {
		found, err = c.Client.Get(ctx, ref)
		return err
	})
	return found, err
}

func (c *Control) see(p power.Pair, how certainty) {
	c.pair, c.certainty = p, how
	if p.VM != nil {
		c.lastVM = p.VM
	}
}

// assume takes over the VM that a write has left, without reading its VMI.
func (c *Control) assume(outcome apply.Outcome) {
	c.see(power.FromStatus(outcome.Object), vmRead)
	switch {
	case outcome.Method == object.Created:
		c.certainty = bothRead
	// Reading again would lose the write that check mode only predicts.
	case c.shared != nil && !outcome.Changed:
		c.certainty = hearsay
	}
}

// leaveSelection gives a VM its own reads and watches once a selective mirror has dropped it,
// which that does for a changed label just as for a deletion.
func (c *Control) leaveSelection() {
	if c.shared != nil && c.shared.Selective && c.shared.VMs.Get(c.ref.Namespace, c.ref.Name) == nil {
		c.shared, c.feeds = nil, nil
	}
}

// known returns the VM from the shared mirror, in the form of converge.Goal.Known.
func (c *Control) known() *object.Object {
	if c.leaveSelection(); c.shared == nil {
		return nil
	}
	return new(c.shared.VMs.Get(c.ref.Namespace, c.ref.Name))
}

func (c *Control) stored(ctx context.Context) (object.Object, error) {
	if known := c.known(); known != nil {
		return *known, nil
	}
	return c.Client.Get(ctx, c.ref)
}

func (c *Control) vmiRef() object.Ref {
	return virt.VMIs.Named(c.ref.Namespace, c.ref.Name)
}
