// Package lifecycle simulates KubeVirt's VM and VMI controllers and its node agent.
//
// One controller serves a VM and the VMI of the same name. In each pass the VM catches up
// with the VMI, and the VMI then takes one step. So a watcher of the VM sees every
// misleading in-between status, every time, however loaded the machine is.
package lifecycle

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/reconcile"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// step is the least time between two passes that write.
const step = 25 * time.Millisecond

type controller struct {
	*host.Host
	store    *virt.Store
	events   record.EventRecorder
	memories sync.Map // client.ObjectKey to *memory
}

// memory is what the controller knows of a name beyond the objects. Passes for one name never overlap.
type memory struct {
	notBefore time.Time
	retries   int

	vmiUID types.UID
	since  map[string]time.Time
	start  *template
}

// pass is one look at a VM and its VMI, either of which may be nil.
type pass struct {
	*controller
	*memory
	vm  *virt.VM
	vmi *virt.VMI

	// starting and stopping say that this pass created or deleted the VMI.
	starting, stopping bool
	retrying           bool
	again              time.Duration
}

// Install adds the controller.
func Install(ctx context.Context, h *host.Host) error {
	c := &controller{Host: h, store: virt.NewStore(h, h.Client, "virt-controller"), events: h.Recorder("virtualmachine-controller")}
	if err := c.index(ctx); err != nil {
		return err
	}
	return h.Control("virtualmachines", func(b *reconcile.Builder) {
		users := c.claimUsers
		b.For(host.Object(v1.VirtualMachineGroupVersionKind)).
			Watches(host.Object(v1.VirtualMachineInstanceGroupVersionKind), reconcile.SameName).
			Watches(&corev1.Pod{}, launcherOwner).
			Watches(&corev1.PersistentVolumeClaim{}, users).
			Watches(host.Object(dataVolumeKind), users)
	}, c.reconcile)
}

func (c *controller) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	remembered, _ := c.memories.LoadOrStore(key, &memory{})
	p := &pass{controller: c, memory: remembered.(*memory)}
	if pause := time.Until(p.notBefore); pause > 0 {
		return reconcile.Result{RequeueAfter: pause}, nil
	}
	var err error
	if p.vm, err = c.store.VM(ctx, key); err != nil {
		return reconcile.Result{}, err
	}
	if p.vmi, err = c.store.VMI(ctx, key); err != nil {
		return reconcile.Result{}, err
	}
	if p.vm == nil && p.vmi == nil {
		c.memories.Delete(key)
		return reconcile.Result{}, nil
	}
	if err := p.run(ctx); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if !p.retrying {
		p.retries = 0
	}
	return reconcile.Result{RequeueAfter: p.again}, nil
}

func (p *pass) run(ctx context.Context) error {
	before := p.versions()
	defer func() {
		if p.versions() != before || p.starting || p.stopping {
			p.notBefore = time.Now().Add(step)
		}
	}()
	if p.vmi != nil && p.vmi.UID != p.vmiUID {
		p.remember(p.vmi.UID, nil)
	}
	if p.vm != nil {
		if err := p.syncVM(ctx); err != nil {
			return err
		}
	}
	if p.vmi == nil || p.stopping {
		return nil
	}
	if err := p.stepVMI(ctx); err != nil {
		return err
	}
	return p.store.Update(ctx, p.vmi)
}

func (p *pass) versions() (versions [2]string) {
	if p.vm != nil {
		versions[0] = p.vm.ResourceVersion
	}
	if p.vmi != nil {
		versions[1] = p.vmi.ResourceVersion
	}
	return versions
}

func (p *pass) remember(vmi types.UID, start *template) {
	p.vmiUID, p.since, p.start = vmi, map[string]time.Time{}, start
}

// wakeIn asks for another pass, at the latest after that time.
func (p *pass) wakeIn(delay time.Duration) {
	if p.again == 0 || delay < p.again {
		p.again = delay
	}
}

// retry asks for another pass, later each time, after a failure that no watched object will mend.
func (p *pass) retry() {
	p.retrying = true
	p.retries++
	p.wakeIn(min(time.Duration(p.retries)*200*time.Millisecond, 5*time.Second))
}

// waited reports whether delay has passed since this VMI first got to the named point.
func (p *pass) waited(point string, delay time.Duration) bool {
	if _, reached := p.since[point]; !reached {
		p.since[point] = time.Now()
	}
	left := delay - time.Since(p.since[point])
	if left > 0 && delay != virt.Forever {
		p.wakeIn(left)
	}
	return left <= 0
}

// delayed reports whether the delay that a knob asks for is still running.
func (p *pass) delayed(knob string) bool {
	return !p.waited(knob, virt.Delay(p.knob(knob)))
}

func (p *pass) knob(name string) string {
	if p.vm != nil && metav1.HasAnnotation(p.vm.ObjectMeta, name) {
		return p.vm.Annotations[name]
	}
	if p.vmi == nil {
		return ""
	}
	return p.vmi.Annotations[name]
}
