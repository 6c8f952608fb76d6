package vmtask

import (
	"context"
	"sync"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/vm"
	"virtgo.kubevirt/internal/vmstate"
	"virtgo.kubevirt/internal/wait"
)

// Control sees to one machine's power, under one deadline. It serves one goroutine.
type Control struct {
	writer  *converge.Writer
	shared  *Mirrors
	turn    sync.Locker
	ref     cluster.Ref
	waiting wait.Options
	waiter  *wait.Waiter

	// machine is the latest that is known.
	machine   vm.Machine
	certainty certainty
	// lastVM outlasts the VM's deletion.
	lastVM object.Object
	feeds  *feeds
	// sent holds the requests that the current order has made, and recorded says that its change has been reported.
	sent     map[request]bool
	recorded bool
}

// certainty says how much of a Control's machine was just read from the server.
type certainty int

const (
	hearsay certainty = iota
	vmRead
	bothRead
)

// Control starts the deadline for one machine. It sends no request; Close it afterwards.
func (r Runner) Control(ref cluster.Ref, waiting wait.Options) *Control {
	return &Control{writer: r.Writer, shared: r.Shared, turn: r.Turn, ref: ref, waiting: waiting, waiter: wait.Start(waiting, r.Progress)}
}

// until waits without the turn, and takes it again to gather evidence.
func (c *Control) until(ctx context.Context, waiter *wait.Waiter, goal wait.Goal) (wait.Verdict, error) {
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

// Machine returns the VM and its instance as they were last seen.
func (c *Control) Machine() vm.Machine { return c.machine }

// Waiter returns the deadline, for other waits of the same task.
func (c *Control) Waiter() *wait.Waiter { return c.waiter }

// Power sends what the goal takes, under any run strategy, and returns once KubeVirt will get there by itself.
// In check mode it only reports the change.
func (c *Control) Power(ctx context.Context, goal vm.Goal) error {
	return c.driveAfresh(ctx, order{Goal: goal})
}

// Reach is Power, and then waits until the machine has arrived. target matters to a started one.
func (c *Control) Reach(ctx context.Context, goal vm.Goal, target vmstate.Target) error {
	return c.driveAfresh(ctx, order{Goal: goal, target: &target})
}

// Await waits for a goal without sending anything, and fails if the machine would need a request to get there.
func (c *Control) Await(ctx context.Context, goal vm.Goal, target vmstate.Target) error {
	return c.driveAfresh(ctx, order{Goal: goal, target: &target, passive: true})
}

func (c *Control) driveAfresh(ctx context.Context, order order) error {
	if err := c.Read(ctx); err != nil {
		return err
	}
	c.recorded = false
	return c.drive(ctx, order)
}

// Read fetches the VM and its instance from the server.
func (c *Control) Read(ctx context.Context) error {
	c.certainty = hearsay
	return c.confirm(ctx)
}

// confirm fetches whatever part of the machine was not just read. The VM comes first: a start
// request leaves its queue only once the instance exists, so in this order one of the two shows.
func (c *Control) confirm(ctx context.Context) error {
	if c.certainty == hearsay {
		stored, err := c.get(ctx, c.ref)
		if err != nil {
			return err
		}
		c.see(vm.FromStatus(stored), vmRead)
	}
	if c.certainty == vmRead {
		vmi, err := c.get(ctx, c.instanceRef())
		switch {
		case err == nil:
			c.machine.VMI = vmi
		// kubevirt.core needs no rights on instances, so a Role made for it has none.
		case !cluster.IsForbidden(err):
			return err
		}
		c.certainty = bothRead
	}
	return nil
}

// get reads an object. For a task that waits, an outage is only more to wait for.
func (c *Control) get(ctx context.Context, ref cluster.Ref) (found object.Object, err error) {
	if c.writer.CheckMode || !c.waiting.Wait && c.feeds == nil {
		return c.writer.Client.Get(ctx, ref)
	}
	err = c.waiter.Persist(ctx, c.writer.Client, func() error {
		found, err = c.writer.Client.Get(ctx, ref)
		return err
	})
	return found, err
}

func (c *Control) see(m vm.Machine, how certainty) {
	c.machine, c.certainty = m, how
	if m.VM != nil {
		c.lastVM = m.VM
	}
}

// assume takes over the VM that a write has left, without reading its instance.
func (c *Control) assume(outcome converge.Outcome) {
	c.see(vm.FromStatus(outcome.Object), vmRead)
	switch {
	case outcome.Method == converge.Created:
		c.certainty = bothRead
	// Reading again would lose the write that check mode only predicts.
	case c.shared != nil && !outcome.Changed:
		c.certainty = hearsay
	}
}

// leaveSelection gives a machine its own reads and watches once a selective mirror has dropped it,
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
	return c.writer.Client.Get(ctx, c.ref)
}

func (c *Control) instanceRef() cluster.Ref {
	return cluster.VirtualMachineInstances.Named(c.ref.Namespace, c.ref.Name)
}
