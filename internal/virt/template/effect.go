package template

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

// NotInEffect returns the given parameters whose value an existing VM has in none of the places where the template uses them.
// The places that overrides sets do not count.
func (t *Template) NotInEffect(vm, overrides object.Object, given map[string]string) []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(given)) {
		search := search{Template: t, name: name, value: given[name]}
		search.compare(map[string]any(t.vm), []any{map[string]any(vm)}, map[string]any(overrides))
		if search.used && !search.found {
			names = append(names, name)
		}
	}
	return names
}

// search looks for one parameter's value in a VM.
type search struct {
	*Template
	name, value string
	used, found bool
}

// compare walks a part of the template beside the VM's values for it. Those are several below a list, whose order may have changed.
func (s *search) compare(part any, stored []any, override any) {
	overrides, isMapping := override.(map[string]any)
	if override != nil && !isMapping {
		return
	}
	var inner []any
	switch part := part.(type) {
	case map[string]any:
		for key, value := range part {
			inner = inner[:0]
			for _, candidate := range stored {
				mapping, _ := candidate.(map[string]any)
				inner = append(inner, mapping[key])
			}
			s.compare(value, inner, overrides[key])
		}
	case []any:
		for _, candidate := range stored {
			list, _ := candidate.([]any)
			inner = append(inner, list...)
		}
		for _, item := range part {
			s.compare(item, inner, nil)
		}
	case string:
		if strings.Contains(part, "${"+s.name+"}") || part == "${{"+s.name+"}}" {
			s.used = true
			s.found = s.found || slices.ContainsFunc(stored, func(candidate any) bool { return s.matches(part, candidate) })
		}
	}
}

// matches reports whether text could have become stored, whatever the other parameters were.
func (s *search) matches(text string, stored any) bool {
	values := map[string]string{s.name: s.value}
	if filled := s.fill(text, values); object.Equal(filled, stored) || object.SameQuantity(filled, stored) || stored != nil && filled == object.QuantityText(stored) {
		return true
	}
	literals := s.reference.Split(s.fillText(text, values), -1)
	for i, literal := range literals {
		literals[i] = regexp.QuoteMeta(literal)
	}
	storedText, _ := stored.(string)
	matched, _ := regexp.MatchString("(?s)^"+strings.Join(literals, ".*")+"$", storedText)
	return matched
}
