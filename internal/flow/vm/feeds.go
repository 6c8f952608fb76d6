package vm

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"virtgo.kubevirt/internal/flow/launcher"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/disks"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// feeds are the mirrored objects of one VM.
type feeds struct {
	vm, vmi wait.Item
	disks   []wait.Item
	stop    func()
	// faults holds each disk's last fault by its UID, since CDI erases the error whenever it tries again.
	faults map[string]string
	// caughtUp is set once the mirror is known to have got as far as the VM's creation.
	caughtUp bool
	pod      launcher.Events
}

// follow sets up the feeds, unless an earlier wait has.
func (c *Control) follow(ctx context.Context, order order) error {
	if c.leaveSelection(); c.feeds == nil {
		var disks []string
		if order.State != power.Stopped {
			disks = vmspec.DataVolumes(c.pair.VM)
		}
		if c.shared != nil {
			c.feeds = c.sharedFeeds(disks)
		} else if err := c.openFeeds(ctx, disks); err != nil {
			return err
		}
		c.feeds.faults, c.feeds.pod = map[string]string{}, launcher.Events{Task: c.Task, Alone: c.shared == nil}
	}
	needsVMI := order.State == power.Started && order.target != nil && order.target.WaitFor == status.IP
	if err := c.feeds.vmi.Unavailable(); needsVMI && err != nil && !client.AsError(err).Passing() {
		return fmt.Errorf("wait_for: ip needs the VMI: %w", err)
	}
	return nil
}

func (c *Control) sharedFeeds(disks []string) *feeds {
	namespace, name := c.ref.Namespace, c.ref.Name
	shared := &feeds{vm: c.shared.VMs.Item(namespace, name), vmi: c.shared.VMIs().Item(namespace, name), stop: func() {}}
	shared.caughtUp = c.shared.Selective
	for _, disk := range disks {
		if c.shared.DataVolumes != nil {
			shared.disks = append(shared.disks, c.shared.DataVolumes().Item(namespace, disk))
		}
	}
	return shared
}

func (c *Control) openFeeds(ctx context.Context, disks []string) error {
	namespace, name := c.ref.Namespace, c.ref.Name
	sources := []wait.Source{{Query: c.ref.Query()}, {Query: c.vmiRef().Query(), Optional: true}}
	for _, disk := range disks {
		sources = append(sources, wait.Source{Query: virt.DataVolumes.Named(namespace, disk).Query(), Optional: true})
	}
	ctx, stop := context.WithCancel(ctx)
	mirrors, err := c.Waiter.Follow(ctx, c.Client, sources...)
	if err != nil {
		stop()
		return err
	}
	c.feeds = &feeds{vm: mirrors[0].Item(namespace, name), vmi: mirrors[1].Item(namespace, name), stop: stop, caughtUp: true}
	for i, disk := range disks {
		c.feeds.disks = append(c.feeds.disks, mirrors[2+i].Item(namespace, disk))
	}
	return nil
}

// latest returns the VM as the mirrors show it, but nothing older than what is known: they can lag behind our own requests.
func (f *feeds) latest(known power.Pair) power.Pair {
	current := f.vm.Get()
	if f.caughtUp = f.caughtUp || current.UID() == known.VM.UID(); !f.caughtUp && current == nil {
		current = known.VM
	}
	current = later(current, known.VM)
	if f.vmi.Unavailable() != nil {
		return power.FromStatus(current)
	}
	return power.Pair{VM: current, VMI: later(f.vmi.Get(), known.VMI)}
}

func later(mirrored, known object.Object) object.Object {
	if order, err := resourceversion.CompareResourceVersion(mirrored.ResourceVersion(), known.ResourceVersion()); err == nil && order < 0 {
		return known
	}
	return mirrored
}

// withDisks gives the word to a DataVolume that keeps the guest from starting: the VM shows neither its progress nor its error.
func (c *Control) withDisks(judged verdict.Verdict) verdict.Verdict {
	if judged.State == verdict.Done || status.Running(c.pair.VMI) {
		return judged
	}
	var milestones string
	for _, item := range c.feeds.disks {
		disk := item.Get()
		if disk == nil {
			continue
		}
		standing := disks.DataVolumeVerdict(disk)
		if standing.State == verdict.Done {
			continue
		}
		judged.Summary += fmt.Sprintf("; DataVolume %s: %s", disk.Name(), standing.Summary)
		if fault := c.feeds.faults[disk.UID()]; fault != "" && standing.State == verdict.Pending && judged.State == verdict.Stuck {
			judged.Summary += " (before this try: " + fault + ")"
		}
		milestones += disk.Name() + standing.Milestone
		// A fault is only stuck, even one that CDI gives up on: the VM makes a deleted DataVolume again.
		if standing.State != verdict.Pending {
			judged.State, c.feeds.faults[disk.UID()] = verdict.Stuck, standing.Summary
		}
	}
	return judged.At(judged.Milestone + milestones)
}

func (c *Control) evidence(ctx context.Context) []string {
	about := []object.Object{c.lastVM}
	if !c.pair.Estimated() {
		about = append(about, c.pair.VMI)
	}
	for _, disk := range c.feeds.disks {
		about = append(about, disk.Get())
	}
	return verdict.DescribeEvents(append(wait.WarningsAbout(ctx, c.Client, about...), c.feeds.pod.Warnings(ctx, c.pair.VMI)...))
}

// awaitGone waits for the deletion of a VM, which KubeVirt holds back until its VMI has gone.
func (c *Control) awaitGone(ctx context.Context, dying object.Object) error {
	if c.shared == nil {
		return c.UntilGone(ctx, c.ref, dying)
	}
	item := c.shared.VMs.Item(c.ref.Namespace, c.ref.Name)
	_, err := c.until(ctx, c.Waiter, wait.Goal{
		Subject: c.ref.String(),
		Aim:     "be deleted",
		Feeds:   []wait.Feed{item},
		Judge:   func() verdict.Verdict { return verdict.Gone(dying.UID(), item.Get()) },
	})
	return err
}
