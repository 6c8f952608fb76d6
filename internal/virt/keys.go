package virt

import "strings"

// ManagedKey reports whether the key of a label or an annotation is KubeVirt's, CDI's or ours. They record
// state, such as which restore has been done, so only a task that names one may remove it.
func ManagedKey(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return domain == "virtgo.kubevirt" || domain == "kubevirt.io" || strings.HasSuffix(domain, ".kubevirt.io")
}
