package object

import "strings"

// WholeVersion reports whether an API version names both a group and a version.
func WholeVersion(apiVersion string) bool {
	group, version, _ := strings.Cut(apiVersion, "/")
	return group != "" && version != ""
}

// VersionAdmits reports whether a group and version, such as apps/v1, may be meant by an API version as it was given:
// whole, as a version or a group alone, or empty. v1 is the default of options, and so admits any.
func VersionAdmits(given, whole string) bool {
	group, version, _ := strings.Cut(whole, "/")
	switch strings.Trim(given, "/") {
	case "", "v1", group, version, whole:
		return true
	default:
		return false
	}
}

// BuiltIn reports whether only Kubernetes itself can serve the kind: the group of a custom kind has a dot.
func (r Resource) BuiltIn() bool { return !strings.Contains(r.Group(), ".") }
