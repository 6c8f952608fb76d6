package vmspec

import (
	"maps"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

// OverDefaults lays one VM's options, as they were typed, over those that many share. Mappings merge, and a list
// replaces a list. A blank counts as not given.
// An option that is null, or one that excludes another, drops the default. Nulls further down are
// kept, since they are meant for the stored object. The result may share values with both arguments.
func OverDefaults(defaults, own map[string]any) map[string]any {
	merged := withDefinition(defaults)
	own = givenOptions(withDefinition(own))
	for _, pair := range Exclusive() {
		if own[pair[0]] != nil || own[pair[1]] != nil {
			delete(merged, pair[0])
			delete(merged, pair[1])
		}
	}
	for option, value := range own {
		merged[option] = overDefault(option, merged[option], value)
	}
	return merged
}

// withDefinition returns a copy of options that has the definition under its own name, not under an alias.
func withDefinition(options map[string]any) map[string]any {
	named := make(map[string]any, len(options))
	maps.Copy(named, options)
	for _, alias := range []string{"resource_definition", "inline"} {
		if value, given := named[alias]; given && named["definition"] == nil {
			named["definition"] = value
			delete(named, alias)
		}
	}
	return named
}

func overDefault(option string, lower, upper any) any {
	if lower == nil || upper == nil {
		return upper
	}
	if option == "definition" {
		under, underErr := readDefinition(lower)
		over, overErr := readDefinition(upper)
		switch {
		case underErr != nil:
			return lower // for Prepare to report
		case overErr != nil:
			return upper
		default:
			return map[string]any(layer(under, over))
		}
	}

	_, lowerIsMap := lower.(map[string]any)
	_, upperIsMap := upper.(map[string]any)
	if !lowerIsMap || !upperIsMap {
		return upper
	}
	// Which keys exclude each other depends on where in the VirtualMachine they are.
	path := []string{option}
	switch option {
	case "spec":
		path = strings.Split(vmiSpec, ".")
	case "instancetype", "preference":
		path = []string{"spec", option}
	}
	under, over := object.Object{}, object.Object{}
	under.Set(lower, path...)
	over.Set(upper, path...)
	return layer(under, over).Get(path...)
}
