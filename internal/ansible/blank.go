package ansible

import (
	"maps"
	"slices"
	"strings"
)

// IsBlank tells text that is empty or only white space, as an unanswered survey question or an unset variable gives.
func IsBlank(value any) bool {
	text, isText := value.(string)
	return isText && strings.TrimSpace(text) == ""
}

// withoutBlanks returns a value without the blank items of a list, and whether anything is left of it.
func (o *Option) withoutBlanks(value any) (_ any, given bool) {
	if o.KeepBlank {
		return value, true
	}
	if items, isList := value.([]any); isList && o.Type == TypeList && slices.ContainsFunc(items, IsBlank) {
		items = slices.DeleteFunc(slices.Clone(items), IsBlank)
		return items, len(items) > 0
	}
	return value, !IsBlank(value)
}

// WithoutBlanks returns options, as they were typed, without those options and suboptions that a blank leaves
// not given, and without a dict that held nothing else. Decoding does this itself;
// it is for laying one set of options over another first. Nulls stay.
func (d *Declaration) WithoutBlanks(raw map[string]any) map[string]any {
	kept := maps.Clone(raw)
	for name, value := range raw {
		position, declared := d.positions[name]
		if !declared {
			continue
		}
		option := &d.Options[position]
		value, given := option.withoutBlanks(value)
		if nested, isDict := value.(map[string]any); isDict && option.Suboptions != nil {
			left := option.Suboptions.WithoutBlanks(nested)
			value, given = left, len(left) > 0 || len(nested) == 0
		}
		if kept[name] = value; !given {
			delete(kept, name)
		}
	}
	return kept
}
