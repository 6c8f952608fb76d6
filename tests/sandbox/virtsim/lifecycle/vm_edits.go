package lifecycle

import (
	"context"
	"reflect"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/virtsim/instancetype"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// template is a VM's template at one time, such as when its VMI was made.
type template struct {
	// stored is the template as the VM has it.
	stored any
	// spec and rendered are its spec with the instancetype applied; the latter has the newer fields too.
	spec     *v1.VirtualMachineInstanceSpec
	rendered map[string]any
}

func (p *pass) currentTemplate(ctx context.Context) (*template, error) {
	spec, err := instancetype.Expand(ctx, p.Host, p.vm)
	if err != nil {
		return nil, err
	}
	stored, _, _ := unstructured.NestedMap(p.vm.Raw.Object, "spec", "template")
	storedSpec, _ := stored["spec"].(map[string]any)
	rendered, err := virt.Render(spec, storedSpec)
	return &template{stored: stored, spec: spec, rendered: rendered}, err
}

// followEdits carries edits of the template over to the VMI, or says that they need a restart.
func (p *pass) followEdits(ctx context.Context) error {
	current, err := p.currentTemplate(ctx)
	if err != nil {
		return failed("FailedFindInstancetype", "", err)
	}
	settings, err := virt.ReadSettings(ctx, p.Host, p.vm.Namespace)
	if err != nil {
		return err
	}
	if p.start == nil { // The VMI was adopted.
		p.start = current
	}
	if reflect.DeepEqual(p.start.stored, current.stored) {
		metav1.SetMetaDataAnnotation(&p.vmi.ObjectMeta, v1.VirtualMachineGenerationAnnotation, strconv.FormatInt(p.vm.Generation, 10))
	}
	if p.vmi.DeletionTimestamp == nil {
		if err := p.updateLive(current, settings); err != nil {
			return err
		}
	}
	return p.store.Update(ctx, p.vmi)
}

func (p *pass) updateLive(current *template, settings virt.Settings) error {
	if settings.Gates["DeclarativeHotplugVolumes"] || settings.Gates["HotplugVolumes"] {
		plugVolumes(current.spec, &p.vmi.Spec)
	}
	before, err := p.start.fixedPart(settings.LiveUpdate)
	if err != nil {
		return err
	}
	now, err := current.fixedPart(settings.LiveUpdate)
	if err != nil {
		return err
	}
	var restartFor string
	if !reflect.DeepEqual(before, now) {
		restartFor = "a non-live-updatable field was changed in the template spec"
	} else if settings.LiveUpdate {
		spec := &p.vmi.Spec
		spec.NodeSelector, spec.Affinity, spec.Tolerations = current.spec.NodeSelector, current.spec.Affinity, current.spec.Tolerations
		if restartFor = p.plugSockets(current.spec.Domain.CPU); restartFor == "" {
			restartFor = p.plugMemory(current.spec.Domain.Memory)
		}
	}
	if restartFor == "" {
		p.removeCondition(v1.VirtualMachineRestartRequired)
	} else {
		p.setCondition(v1.VirtualMachineCondition{Type: v1.VirtualMachineRestartRequired, Status: corev1.ConditionTrue, Message: restartFor})
	}
	return nil
}

// fixedPart is the spec without what can change while the guest runs.
func (t *template) fixedPart(liveUpdate bool) (map[string]any, error) {
	spec := t.spec.DeepCopy()
	for _, volume := range t.spec.Volumes {
		if virt.Hotpluggable(volume) {
			virt.RemoveVolume(spec, volume.Name)
		}
	}
	if liveUpdate {
		spec.NodeSelector, spec.Affinity, spec.Tolerations = nil, nil, nil
		if spec.Domain.CPU != nil {
			spec.Domain.CPU.Sockets = 0
		}
		spec.Domain.Memory = ptr.To(ptr.Deref(spec.Domain.Memory, v1.Memory{}))
		spec.Domain.Memory.Guest = nil
	}
	return virt.Render(spec, t.rendered)
}

func plugVolumes(template, instance *v1.VirtualMachineInstanceSpec) {
	for _, volume := range slices.Clone(instance.Volumes) {
		if wanted, _ := virt.FindVolume(template, volume.Name); virt.Hotpluggable(volume) && virt.ClaimName(wanted) != virt.ClaimName(volume) {
			virt.RemoveVolume(instance, volume.Name)
		}
	}
	for _, volume := range template.Volumes {
		if _, plugged := virt.FindVolume(instance, volume.Name); plugged || !virt.Hotpluggable(volume) {
			continue
		}
		instance.Volumes = append(instance.Volumes, volume)
		_, hasDrive := virt.FindDisk(instance, volume.Name)
		if disk, found := virt.FindDisk(template, volume.Name); found && !hasDrive {
			instance.Domain.Devices.Disks = append(instance.Domain.Devices.Disks, disk)
		}
	}
}

// plugSockets returns why the change needs a restart, if it does.
func (p *pass) plugSockets(wanted *v1.CPU) string {
	switch cpu := p.vmi.Spec.Domain.CPU; {
	case wanted == nil || wanted.Sockets == 0:
	case wanted.Sockets > cpu.MaxSockets:
		return "CPU sockets updated in template spec to a value higher than what's available"
	case wanted.Sockets < cpu.Sockets:
		return "Reduction of CPU socket count requires a restart"
	default:
		cpu.Sockets = wanted.Sockets
	}
	return ""
}

// plugMemory returns why the change needs a restart, if it does.
func (p *pass) plugMemory(wanted *v1.Memory) string {
	switch memory := p.vmi.Spec.Domain.Memory; {
	case wanted == nil || wanted.Guest == nil || wanted.Guest.Equal(*memory.Guest):
	case !p.vmi.Is(v1.VirtualMachineInstanceIsMigratable):
		return "memory updated in template spec. Memory-hotplug is only available for migratable VMs"
	case memory.MaxGuest == nil:
		return "memory updated in template spec. Memory-hotplug is not available for this VM configuration"
	case wanted.Guest.Cmp(*memory.MaxGuest) > 0:
		return "memory hotplug not supported, Guest memory is greater than the configured maxGuest memory"
	case wanted.Guest.Cmp(*p.vmi.Status.Memory.GuestAtBoot) < 0:
		return "memory updated in template spec to a value lower than what the VM started with"
	default:
		memory.Guest = wanted.Guest
	}
	return ""
}
