package resource

import (
	"strings"

	"virtgo.kubevirt/internal/flow/survey"
	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// entry is one object of a bundle, and what became of it.
type entry struct {
	ref    object.Ref
	wanted object.Object
	// vm is set for a VirtualMachine.
	vm        *vmspec.Wanted
	generated bool
	// definedBy is the bundle's own CustomResourceDefinition for this kind, if it has one.
	definedBy *entry
	// unserved is set when the cluster lacks the kind, and so has nothing to delete.
	unserved bool
	// onlyCreated is set for a kind that is never stored.
	onlyCreated bool
	// filtered is set when label_selectors leave the object out, and failure when continue_on_error has passed over it.
	filtered bool
	failure  error
	// known is set for an object that has been read before the first write.
	known *object.Object

	outcome             apply.Outcome
	applied, unfinished bool
	duration            *int
	keptVolumes         []string
	disks               survey.Fate
}

func (e *entry) is(group, kind string) bool { return e.ref.Group() == group && e.ref.Kind == kind }

func (e *entry) isDefinition() bool { return e.is("apiextensions.k8s.io", "CustomResourceDefinition") }

func (e *entry) isVM() bool { return e.is("kubevirt.io", "VirtualMachine") }

func (e *entry) isVMI() bool { return e.is("kubevirt.io", "VirtualMachineInstance") }

// ofKubeVirt tells the kinds of KubeVirt and CDI, all of which are custom ones.
func (e *entry) ofKubeVirt() bool { return strings.HasSuffix(e.ref.Group(), "kubevirt.io") }

func (e *entry) active() bool { return !e.filtered && e.failure == nil }

// title names the object, which may have no name of its own.
func (e *entry) title() string { return strings.TrimRight(e.ref.String(), "/ ") }

// rank puts first what other objects cannot exist without.
func (e *entry) rank() int {
	switch {
	case e.is("", "Namespace"):
		return 0
	case e.isDefinition():
		return 1
	default:
		return 2
	}
}

// serves returns where a CustomResourceDefinition will serve a kind.
func (e *entry) serves(apiVersion, kind string) (object.Resource, bool) {
	for _, resource := range object.DefinedKinds(e.wanted) {
		if object.VersionAdmits(apiVersion, resource.APIVersion) {
			return resource, strings.EqualFold(resource.Kind, kind)
		}
	}
	return object.Resource{}, false
}
