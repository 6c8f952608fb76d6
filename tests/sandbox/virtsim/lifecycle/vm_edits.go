package lifecycle

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
		if err := p.updateLive(ctx, current, settings); err != nil {
			return err
		}
	}
	return p.store.Update(ctx, p.vmi)
}

func (p *pass) updateLive(ctx context.Context, current *template, settings virt.Settings) error {
	for _, request := range p.vm.Status.VolumeRequests {
		virt.ApplyVolumeRequest(&p.vmi.Spec, request)
	}
	if settings.Gates["DeclarativeHotplugVolumes"] && !settings.Gates["HotplugVolumes"] && !p.migratesVolumes() && p.vmi.IsRunning() {
		plugVolumes(current.spec, p.vmi)
	}
	moveNetworks(current.spec, p.vmi, settings)
	before, err := virt.Render(p.withLiveEdits(p.start.spec, current.spec, settings), p.start.rendered)
	if err != nil {
		return err
	}
	plugInterfaces(&p.vm.Spec.Template.Spec, &p.vmi.Spec)
	// Before 1.8 nothing but a restart clears the condition.
	if settings.Before(8) && slices.ContainsFunc(p.vm.Status.Conditions, isRestartRequired) {
		return nil
	}
	var restartFor string
	var refusal error
	if !reflect.DeepEqual(before, current.rendered) {
		restartFor = "a non-live-updatable field was changed in the template spec"
	} else if settings.LiveUpdate {
		spec := &p.vmi.Spec
		spec.NodeSelector, spec.Affinity, spec.Tolerations = current.spec.NodeSelector, current.spec.Affinity, current.spec.Tolerations
		if restartFor, refusal = p.plugSockets(current.spec.Domain.CPU); refusal == nil {
			var forMemory string
			forMemory, refusal = p.plugMemory(current.spec.Domain.Memory)
			restartFor = cmp.Or(restartFor, forMemory)
		}
		if restartFor == "" && refusal == nil {
			restartFor, refusal = p.moveVolumes(ctx, current.spec, settings)
		}
	}
	if restartFor == "" {
		p.removeCondition(v1.VirtualMachineRestartRequired)
	} else {
		p.setCondition(v1.VirtualMachineCondition{Type: v1.VirtualMachineRestartRequired, Status: corev1.ConditionTrue, Message: restartFor})
	}
	return refusal
}

func isRestartRequired(c v1.VirtualMachineCondition) bool {
	return c.Type == v1.VirtualMachineRestartRequired
}

// withLiveEdits returns the spec that the guest started from, with those edits that need no restart.
func (p *pass) withLiveEdits(start, now *v1.VirtualMachineInstanceSpec, settings virt.Settings) *v1.VirtualMachineInstanceSpec {
	spec := start.DeepCopy()
	if (settings.LiveUpdate || !settings.Before(7)) && equality.Semantic.DeepEqual(fixedStorage(start, now, p.migratesVolumes())) {
		spec.Volumes, spec.Domain.Devices.Disks = now.Volumes, now.Domain.Devices.Disks
	}
	if !settings.Before(6) && keepsInterfaces(now, &p.vmi.Spec) {
		spec.Networks, spec.Domain.Devices.Interfaces = now.Networks, now.Domain.Devices.Interfaces
	}
	if !settings.LiveUpdate {
		return spec
	}
	spec.NodeSelector, spec.Affinity, spec.Tolerations = now.NodeSelector, now.Affinity, now.Tolerations
	if spec.Domain.CPU != nil && now.Domain.CPU != nil {
		spec.Domain.CPU.Sockets = now.Domain.CPU.Sockets
	}
	if memory := now.Domain.Memory; memory != nil && memory.Guest != nil {
		spec.Domain.Memory = cmp.Or(spec.Domain.Memory, &v1.Memory{})
		spec.Domain.Memory.Guest = memory.Guest
	}
	return spec
}

// fixedStorage returns, for both specs, the volumes and disks that hot-plug cannot change. A CD-ROM drive stays when its medium goes.
func fixedStorage(start, now *v1.VirtualMachineInstanceSpec, migrates bool) (before, after map[string]any) {
	fixed := func(spec *v1.VirtualMachineInstanceSpec) map[string]any {
		parts := map[string]any{}
		for _, volume := range spec.Volumes {
			if current, _ := virt.FindVolume(now, volume.Name); !virt.Hotpluggable(volume) && !virt.Hotpluggable(current) {
				if parts["volume "+volume.Name] = volume; migrates && virt.ClaimName(current) != "" {
					parts["volume "+volume.Name] = "any claim"
				}
			}
		}
		for _, disk := range spec.Domain.Devices.Disks {
			current, _ := virt.FindVolume(now, disk.Name)
			if own, _ := virt.FindVolume(spec, disk.Name); !virt.Hotpluggable(current) && (disk.CDRom != nil || !virt.Hotpluggable(own)) {
				parts["disk "+disk.Name] = disk
			}
		}
		return parts
	}
	return fixed(start), fixed(now)
}

// plugVolumes passes edits on to the guest. A volume that has changed goes first, and comes back once the guest has let go of it.
func plugVolumes(template *v1.VirtualMachineInstanceSpec, vmi *virt.VMI) {
	instance := &vmi.Spec
	for _, volume := range slices.Clone(instance.Volumes) {
		if wanted, _ := virt.FindVolume(template, volume.Name); !virt.Hotpluggable(volume) || virt.ClaimName(wanted) == virt.ClaimName(volume) {
			continue
		}
		if drive, _ := virt.FindDisk(template, volume.Name); drive.CDRom != nil {
			instance.Volumes = slices.DeleteFunc(instance.Volumes, func(v v1.Volume) bool { return v.Name == volume.Name })
		} else {
			virt.RemoveVolume(instance, volume.Name)
		}
	}
	for _, volume := range template.Volumes {
		leaving := slices.ContainsFunc(vmi.Status.VolumeStatus, func(s v1.VolumeStatus) bool { return s.Name == volume.Name })
		if _, plugged := virt.FindVolume(instance, volume.Name); plugged || leaving || !virt.Hotpluggable(volume) {
			continue
		}
		instance.Volumes = append(instance.Volumes, volume)
		_, hasDrive := virt.FindDisk(instance, volume.Name)
		if disk, found := virt.FindDisk(template, volume.Name); found && !hasDrive {
			instance.Domain.Devices.Disks = append(instance.Domain.Devices.Disks, disk)
		}
	}
}
