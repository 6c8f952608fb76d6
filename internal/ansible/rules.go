package ansible

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/jsonvalue"
)

// Rules says which options may be given together. Options go by their names, not their aliases.
// As in Python modules, a default satisfies a requirement but never trips an exclusion.
type Rules struct {
	MutuallyExclusive [][]string
	RequiredOneOf     [][]string
	RequiredIf        []RequiredIf
	// RequiredBy maps an option to the options that it needs.
	RequiredBy map[string][]string
	// Refused maps an option that a peer has and we lack to a sentence saying what to write instead.
	Refused map[string]string
}

// RequiredIf requires options when another has a certain value.
type RequiredIf struct {
	Option   string
	Value    any
	Requires []string
	// Any makes one of Requires enough.
	Any bool
}

// add drops repeats, which arise because Go promotes the Rules of an embedded group.
func (r *Rules) add(other Rules) {
	r.MutuallyExclusive = appendNew(r.MutuallyExclusive, other.MutuallyExclusive)
	r.RequiredOneOf = appendNew(r.RequiredOneOf, other.RequiredOneOf)
	r.RequiredIf = appendNew(r.RequiredIf, other.RequiredIf)
	if r.RequiredBy == nil {
		r.RequiredBy, r.Refused = map[string][]string{}, map[string]string{}
	}
	for name, needed := range other.RequiredBy {
		r.RequiredBy[name] = appendNew(r.RequiredBy[name], needed)
	}
	maps.Copy(r.Refused, other.Refused)
}

func appendNew[T any](list, more []T) []T {
	for _, item := range more {
		if !slices.ContainsFunc(list, func(old T) bool { return reflect.DeepEqual(old, item) }) {
			list = append(list, item)
		}
	}
	return list
}

// verify looks for rules that could never apply, and coerces the values of RequiredIf.
func (r *Rules) verify(d *Declaration) error {
	names := slices.Concat(slices.Concat(r.MutuallyExclusive, r.RequiredOneOf)...)
	for _, rule := range r.RequiredIf {
		names = append(append(names, rule.Option), rule.Requires...)
	}
	for name, needed := range r.RequiredBy {
		names = append(append(names, name), needed...)
	}
	for _, name := range names {
		if d.option(name) == nil {
			return fmt.Errorf("%q is no option", name)
		}
	}
	for i, rule := range r.RequiredIf {
		option := d.option(rule.Option)
		value, err := option.coerce(jsonvalue.Copy(rule.Value), nil)
		if err == nil {
			r.RequiredIf[i].Value, err = option.choose(value, nil)
		}
		if err != nil {
			return err
		}
	}
	for name := range r.Refused {
		if _, declared := d.positions[name]; declared {
			return fmt.Errorf("%q is both declared and refused", name)
		}
	}
	return nil
}

func (r *Rules) checkExclusions(values map[string]any) error {
	var broken []string
	for _, names := range r.MutuallyExclusive {
		if len(names)-len(missing(names, values)) > 1 {
			broken = append(broken, strings.Join(names, "|"))
		}
	}
	if broken != nil {
		return fmt.Errorf("parameters are mutually exclusive: %s", strings.Join(broken, ", "))
	}
	return nil
}

func (r *Rules) checkRequirements(values map[string]any) error {
	for _, names := range r.RequiredOneOf {
		if len(missing(names, values)) == len(names) {
			return fmt.Errorf("one of the following is required: %s", strings.Join(names, ", "))
		}
	}
	for _, rule := range r.RequiredIf {
		if err := rule.check(values); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.RequiredBy)) {
		if absent := missing(r.RequiredBy[name], values); values[name] != nil && absent != nil {
			return fmt.Errorf("missing parameter(s) required by '%s': %s", name, strings.Join(absent, ", "))
		}
	}
	return nil
}

func (r RequiredIf) check(values map[string]any) error {
	absent := missing(r.Requires, values)
	if !reflect.DeepEqual(values[r.Option], r.Value) || absent == nil || r.Any && len(absent) < len(r.Requires) {
		return nil
	}
	quantity := "all"
	if r.Any {
		quantity = "any"
	}
	return fmt.Errorf("%s is %s but %s of the following are missing: %s",
		r.Option, pythonStr(r.Value), quantity, strings.Join(absent, ", "))
}

func missing(names []string, values map[string]any) (absent []string) {
	for _, name := range names {
		if values[name] == nil {
			absent = append(absent, name)
		}
	}
	return absent
}
