package ownership

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kubevirtv1 "kubevirt.io/api/core/v1"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/virt"
)

// Way is how a disk is used. Its text follows the user's name.
type Way string

// The ways.
const (
	// Templated is a disk that KubeVirt makes again if it is missing.
	Templated Way = "owns it"
	Attached  Way = "uses it"
	Migrating Way = "needs it until its storage migration ends"
	Cloning   Way = "is cloning it"
	Restoring Way = "is restoring it"
	// Storing is a PVC that no volume names.
	Storing Way = "keeps its TPM and EFI state on it"
)

// Use is one object's need of a disk. What a VM's VMI needs counts as the VM's.
type Use struct {
	User object.Object
	Way  Way
}

func (u Use) String() string { return u.User.Title() + " " + string(u.Way) }

// Uses are the needs of one disk.
type Uses []Use

func (u Uses) String() string {
	texts := make([]string, len(u))
	for i, use := range u {
		texts[i] = use.String()
	}
	return phrase.SomeOf(texts)
}

// Without leaves out the users for which ignored is true.
func (u Uses) Without(ignored func(user object.Object) bool) Uses {
	return slices.DeleteFunc(slices.Clone(u), func(use Use) bool { return ignored(use.User) })
}

// Uses says who needs a disk, each user once. One that has ended, or is being deleted, does not.
func (g *Graph) Uses(disk string) Uses { return slices.Clip(g.uses[disk]) }

// UsesOf is [Graph.Uses] for a DataVolume or PVC that has been read. It also knows a VM's state, which only the PVC's label shows.
func (g *Graph) UsesOf(disk object.Object) Uses {
	uses := g.Uses(disk.Name())
	if vm := g.Get(virt.VMs, disk.Label(virt.StateLabel)); vm != nil && !vm.Deleting() {
		uses = append(uses, Use{vm, Storing})
	}
	return uses
}

func (g *Graph) indexUses(o object.Object) {
	if o.Deleting() && o.Kind() != virt.VMIs.Kind {
		return
	}
	switch o.Kind() {
	case virt.VMs.Kind:
		g.use(o, Templated, templatesOf(o)...)
		g.use(o, Attached, Mounted(volumesOf(o))...)
		// The list outlasts a migration that has succeeded.
		if virt.MidMove(o) {
			g.use(o, Migrating, migrated(o.Map("status", "volumeUpdateState", "volumeMigrationState"))...)
		}
	case virt.VMIs.Kind:
		g.indexVMI(o)
	case object.Pods.Kind:
		if !o.Finished() && !isWorker(o) && !g.hasCloned(o) {
			g.use(o, Attached, Mounted(o.Items("spec", "volumes"))...)
		}
	case virt.DataVolumes.Kind:
		source := o.Map("spec", "source", "pvc")
		if o.String("status", "phase") != string(cdiv1.Succeeded) && cmp.Or(source.String("namespace"), o.Namespace()) == o.Namespace() {
			g.use(o, Cloning, source.String("name"))
		}
	case virt.Restores.Kind:
		if !o.Bool("status", "complete") && !o.Condition("Failure").True() {
			for _, restored := range o.Items("status", "restores") {
				g.use(o, Restoring, restored.String("persistentVolumeClaim"))
			}
		}
	case virt.Clones.Kind:
		// Once it has its snapshot, a clone has no more need of the source.
		if phase := o.String("status", "phase"); o.String("spec", "source", "kind") == virt.VMs.Kind && (phase == "" || phase == "SnapshotInProgress") {
			g.use(o, Cloning, Mounted(volumesOf(g.Get(virt.VMs, o.String("spec", "source", "name"))))...)
		}
	}
}

// indexVMI notes what only a VMI shows: a disk that was hot-plugged for now, or removed from the VM since its start.
func (g *Graph) indexVMI(vmi object.Object) {
	user := vmi
	if vm := g.owningVM(vmi); vm != nil {
		user = vm
	}
	if user.Deleting() {
		return
	}
	g.use(user, Migrating, migrated(vmi.Map("status"))...)
	if !vmi.Deleting() && !vmi.Finished() {
		g.use(user, Attached, Mounted(vmi.Items("spec", "volumes"))...)
	}
}

func (g *Graph) use(user object.Object, way Way, disks ...string) {
	for _, disk := range disks {
		if disk != "" && !slices.ContainsFunc(g.uses[disk], func(use Use) bool { return Same(use.User, user) }) {
			g.uses[disk] = append(g.uses[disk], Use{user, way})
		}
	}
}

// Same reports whether two objects of a namespace have one kind and name. A VM that is yet to be created has no UID.
func Same(a, b object.Object) bool { return a.Name() == b.Name() && a.Kind() == b.Kind() }

// NotWorkers is a label selector that leaves out most of the pods that [Graph.Uses] ignores, which are many and large.
const NotWorkers = kubevirtv1.AppLabel + " notin (virt-launcher,hotplug-disk)"

// isWorker reports a pod that KubeVirt or CDI runs on behalf of a VMI or of the disk itself. A hot-plug pod belongs to a launcher pod.
func isWorker(pod object.Object) bool {
	return slices.ContainsFunc([]object.Resource{virt.VMIs, virt.DataVolumes, object.PVCs}, func(kind object.Resource) bool {
		return pod.Owner(kind.Kind) != nil
	}) || strings.HasPrefix(pod.Owner(object.Pods.Kind).String("name"), "virt-launcher-")
}

// hasCloned reports CDI's source pod of a clone that is complete, which it outlasts for a moment.
// CDI deletes a PVC that it has filled on behalf of another. Nothing here tells of a clone into another namespace.
func (g *Graph) hasCloned(pod object.Object) bool {
	name, here := strings.CutPrefix(pod.Annotation(virt.CloneTarget), pod.Namespace()+"/")
	target := g.Get(object.PVCs, name)
	return here && (target == nil && g.complete[object.PVCs.Kind] || target.Annotation(virt.PodPhase) == string(corev1.PodSucceeded))
}

// Mounted returns the disks behind the volumes of a pod, a VMI or a VM.
func Mounted(volumes []object.Object) []string {
	var disks []string
	for _, volume := range volumes {
		if name := diskOf(volume); name != "" {
			disks = append(disks, name)
		}
	}
	return disks
}

func diskOf(volume object.Object) string {
	return cmp.Or(volume.String("persistentVolumeClaim", "claimName"), volume.String("dataVolume", "name"),
		volume.String("ephemeral", "persistentVolumeClaim", "claimName"), volume.String("memoryDump", "claimName"))
}

func migrated(state object.Object) []string {
	var disks []string
	for _, volume := range state.Items("migratedVolumes") {
		disks = append(disks, volume.String("sourcePVCInfo", "claimName"), volume.String("destinationPVCInfo", "claimName"))
	}
	return disks
}
