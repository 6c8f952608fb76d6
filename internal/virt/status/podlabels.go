package status

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// KubeVirt puts these labels on a guest's pod but not on its VMI. `virtctl expose` selects by them.
const (
	// IDLabel is unique, and there from KubeVirt 1.7.
	IDLabel = "vmi.kubevirt.io/id"
	// HostnameLabel holds the guest's host name, which VMs can share.
	HostnameLabel = "vm.kubevirt.io/name"
)

// ID is the value of [IDLabel] for a VMI of that name (pkg/apimachinery/labels.go in KubeVirt).
func ID(name string) string {
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	const kept = 54
	sum := sha1.Sum([]byte(name))
	return fmt.Sprintf("%s-%x", name[:kept], sum[:4])
}

// Hostname is the value of [HostnameLabel] for a VMI of that name and spec.hostname.
func Hostname(name, declared string) string {
	short, _, _ := strings.Cut(name, ".")
	return cmp.Or(declared, short[:min(len(short), validation.DNS1123LabelMaxLength)])
}
