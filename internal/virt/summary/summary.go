// Package summary joins a VM with its VMI, its PVCs and its instancetype into one line of a report.
package summary

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/live"
	"virtgo.kubevirt/internal/virt/placement"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// VM is what an administrator asks about a VM.
type VM struct {
	// Name of the VM.
	Name string `json:"name"`
	// Its namespace.
	Namespace string `json:"namespace"`
	// The status that kubectl prints, such as `Running` or `Stopped`.
	Status string `json:"status"`
	// The node that the guest runs on. Empty while there is none.
	Node string `json:"node"`
	// The first of `ip_addresses`. Empty while there is none.
	IPAddress string `json:"ip_address"`
	// The addresses at which the guest can be reached.
	IPAddresses []string `json:"ip_addresses"`
	// The name of its instancetype. Empty if it has none.
	Instancetype string `json:"instancetype"`
	// The vCPUs that the running guest has, or that a stopped one would start with. 0 if its instancetype cannot be read.
	VCPUs int64 `json:"vcpus"`
	// Its memory likewise, such as `4Gi`. Empty if its instancetype cannot be read.
	GuestMemory string `json:"guest_memory"`
	// The same in bytes, for sums.
	GuestMemoryBytes int64 `json:"guest_memory_bytes"`
	// Its volumes that are on PVCs.
	Disks []Disk `json:"disks"`
	// The operating system, as the guest agent names it. Empty without an agent.
	GuestOS string `json:"guest_os"`
	// Whether KubeVirt says that the guest lacks changes that only a restart applies.
	RestartRequired bool `json:"restart_required"`
	// What the VM asks for and its running guest still lacks, as in `kubevirt_vm`. Pod affinity is not looked at.
	PendingChanges live.Changes `json:"pending_changes"`
}

// Disk is one volume of a VM.
type Disk struct {
	// The name that the VM has for it.
	Volume string `json:"volume"`
	// Name of its PVC.
	Name string `json:"name"`
	// The PVC's capacity, or what is requested until it is bound. Empty if that is not known.
	Size string `json:"size"`
	// The same in bytes.
	SizeBytes int64 `json:"size_bytes"`
	// Its storage class. Empty if that is not known.
	StorageClassName string `json:"storage_class_name"`
}

// Index finds objects by kind, namespace and name.
type Index map[[3]string]object.Object

// Add files objects of one kind.
func (x Index) Add(kind string, objects []object.Object) {
	for _, o := range objects {
		x[[3]string{kind, o.Namespace(), o.Name()}] = o
	}
}

func (x Index) get(kind, namespace, name string) object.Object {
	return x[[3]string{kind, namespace, name}]
}

// Of sums a VM up. Whatever the index lacks stays empty.
func Of(vm object.Object, related Index) VM {
	line := VM{
		Name: vm.Name(), Namespace: vm.Namespace(), Status: vm.String("status", "printableStatus"), IPAddresses: []string{},
		Instancetype: vm.String("spec", "instancetype", "name"), Disks: disksOf(vm, related), RestartRequired: vmspec.RestartRequired(vm),
	}
	line.PendingChanges = live.Announced(vm, line.RestartRequired)
	domain := vm.Map("spec", "template", "spec", "domain")
	vcpus, memory := countOf(domain), memoryOf(domain)
	if line.Instancetype != "" {
		sizes := instancetypeOf(vm, related)
		vcpus, memory = sizes.Int("spec", "cpu", "guest"), sizes.Get("spec", "memory", "guest")
	}

	if vmi := related.get(virt.VMIs.Kind, vm.Namespace(), vm.Name()); vmi != nil && !vmi.Finished() {
		line.Node, line.IPAddresses = vmi.String("status", "nodeName"), status.Addresses(vmi)
		line.GuestOS = cmp.Or(vmi.String("status", "guestOSInfo", "prettyName"), vmi.String("status", "guestOSInfo", "name"))
		line.PendingChanges = pending(vm, vmi, related.get(object.Nodes.Kind, "", line.Node))
		domain = vmi.Map("spec", "domain")
		vcpus = cmp.Or(product(vmi.Map("status", "currentCPUTopology")), countOf(domain))
		memory = cmp.Or(vmi.Get("status", "memory", "guestCurrent"), memoryOf(domain))
	}
	if len(line.IPAddresses) > 0 {
		line.IPAddress = line.IPAddresses[0]
	}
	line.VCPUs = vcpus
	line.GuestMemory, line.GuestMemoryBytes = size(memory)
	return line
}

func pending(vm, vmi, node object.Object) live.Changes {
	facts := live.Facts{VM: vm, VMI: vmi, RestartRequired: vmspec.RestartRequired(vm)}
	if !facts.Drifted() {
		return live.Pending(facts)
	}
	rules, err := placement.RulesOf(live.AsWanted(vm, vmi))
	if here := vmi.String("status", "nodeName"); err == nil && here != "" {
		if node == nil {
			node = placement.Sketch(here)
			rules, _ = rules.ByName()
		}
		facts.Misplaced = rules.Broken(node, placement.Site{})
	}
	return live.Pending(facts)
}

// product returns 0 for a topology that gives no count.
func product(topology object.Object) int64 {
	sockets, cores, threads := topology.Int("sockets"), topology.Int("cores"), topology.Int("threads")
	if sockets+cores+threads == 0 {
		return 0
	}
	return max(sockets, 1) * max(cores, 1) * max(threads, 1)
}

// countOf and memoryOf fall back on the resources, as KubeVirt does.
func countOf(domain object.Object) int64 {
	_, byResources := size(cmp.Or(domain.Get("resources", "limits", "cpu"), domain.Get("resources", "requests", "cpu")))
	return cmp.Or(product(domain.Map("cpu")), byResources, 1)
}

func memoryOf(domain object.Object) any {
	return cmp.Or(domain.Get("memory", "guest"), domain.Get("resources", "requests", "memory"), domain.Get("resources", "limits", "memory"),
		domain.Get("memory", "hugepages", "pageSize"))
}

func size(value any) (text string, amount int64) {
	quantity, valid := object.ParseQuantity(object.QuantityText(value))
	if !valid {
		return "", 0
	}
	// CDI writes sizes in bytes.
	if quantity.Value()%(1<<20) == 0 {
		return resource.NewQuantity(quantity.Value(), resource.BinarySI).String(), quantity.Value()
	}
	return quantity.String(), quantity.Value()
}

// Revision names the ControllerRevision in which KubeVirt has pinned a VM's instancetype, or returns "".
func Revision(vm object.Object) string {
	if ref := vm.Map("status", "instancetypeRef"); ref.String("name") == vm.String("spec", "instancetype", "name") && ref != nil {
		return ref.String("controllerRevisionRef", "name")
	}
	return vm.String("spec", "instancetype", "revisionName")
}

// InstancetypeKind returns the kind of a VM's instancetype.
func InstancetypeKind(vm object.Object) object.Resource {
	if strings.EqualFold(strings.TrimSuffix(vm.String("spec", "instancetype", "kind"), "s"), virt.Instancetypes.Kind) {
		return virt.Instancetypes
	}
	return virt.ClusterInstancetypes
}

// instancetypeOf prefers the pinned copy, since the instancetype may have been edited or deleted since.
func instancetypeOf(vm object.Object, related Index) object.Object {
	if pinned := related.get(virt.Revisions.Kind, vm.Namespace(), Revision(vm)).Map("data"); pinned.Get("spec", "cpu") != nil {
		return pinned
	}
	kind, namespace := InstancetypeKind(vm), vm.Namespace()
	if kind.ClusterScoped {
		namespace = ""
	}
	return related.get(kind.Kind, namespace, vm.String("spec", "instancetype", "name"))
}

func disksOf(vm object.Object, related Index) []Disk {
	disks, templates := []Disk{}, vm.Items("spec", "dataVolumeTemplates")
	for _, volume := range vmspec.Volumes(vm) {
		disk := Disk{Volume: volume.String("name"), Name: vmspec.PVCOf(volume)}
		if disk.Name == "" {
			continue
		}
		pvc := related.get(object.PVCs.Kind, vm.Namespace(), disk.Name)
		spec := pvc.Map("spec")
		if i := slices.IndexFunc(templates, func(t object.Object) bool { return t.Name() == disk.Name }); pvc == nil && i >= 0 {
			spec = object.Merge(templates[i].Map("spec", "pvc"), templates[i].Map("spec", "storage"))
		}
		disk.Size, disk.SizeBytes = size(cmp.Or(pvc.Get("status", "capacity", "storage"), spec.Get("resources", "requests", "storage")))
		disk.StorageClassName = spec.String("storageClassName")
		disks = append(disks, disk)
	}
	return disks
}
