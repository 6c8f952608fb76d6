package virt

import (
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

// CheckName refuses a name that no object of its kind can have, which would otherwise look like one that is not there.
func CheckName(ref object.Ref) error {
	if ref.Name != "" && strings.HasSuffix("."+ref.Group(), ".kubevirt.io") {
		return object.Subdomain.Check(ref.Name, "a "+ref.Kind)
	}
	return ref.CheckName()
}
