package ansible

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"virtgo.kubevirt/internal/jsonvalue"
)

// location is the path to a struct of suboptions. It is empty at the top.
type location []string

func (l location) child(name string) location {
	return append(slices.Clip(l), name)
}

func (l location) dotted(name string) string {
	return strings.Join(l.child(name), ".")
}

// foundIn is how Python modules say where an option is.
func (l location) foundIn() string {
	if len(l) == 0 {
		return ""
	}
	return " found in " + strings.Join(l, " -> ")
}

// validation takes the steps of a Python module in their order and with their
// wording, which playbooks match on. It reports the first error only, but goes
// on after it so that every secret is still found.
type validation struct {
	runner *Runner
	// root is the length of the location where the validation started.
	root  int
	given Given
	err   error
	// unknown holds the dotted names of unknown options; supported is for the first of them.
	unknown   []string
	supported string
}

func (v *validation) fail(err error) {
	if v.err == nil {
		v.err = err
	}
}

func (v *validation) failAt(at location, err error) {
	if err != nil {
		v.fail(fmt.Errorf("%w%s", err, at.foundIn()))
	}
}

func (v *validation) unsupported(names, advice string) error {
	return fmt.Errorf("Unsupported parameters for (%s) module: %s. %s", v.runner.module, names, advice)
}

// result is the first error. Unknown options come last, from all levels together.
func (v *validation) result() error {
	if v.err != nil || v.unknown == nil || v.runner.ignoreUnknown {
		return v.err
	}
	slices.Sort(v.unknown)
	return v.unsupported(strings.Join(v.unknown, ", "), v.supported)
}

// options returns the valid options of raw, coerced and under their own names.
func (v *validation) options(d *Declaration, raw map[string]any, at location) map[string]any {
	v.findUndeclared(d, raw, at)
	raw = d.WithoutBlanks(raw)
	values := v.gather(d, raw, at)
	v.failAt(at, d.Rules.checkExclusions(values))

	var required []string
	for _, option := range d.Options {
		if option.Required {
			required = append(required, option.Name)
		} else if values[option.Name] == nil && option.Default != nil {
			values[option.Name] = option.Default
		}
	}
	if absent := missing(required, values); absent != nil {
		slices.Sort(absent)
		v.failAt(at, fmt.Errorf("missing required arguments: %s", strings.Join(absent, ", ")))
	}

	apply := func(step func(*Option, any, location) (any, error)) {
		for i := range d.Options {
			option := &d.Options[i]
			if values[option.Name] == nil {
				continue
			}
			value, err := step(option, values[option.Name], at)
			if err == nil {
				values[option.Name] = value
				continue
			}
			v.fail(err)
			delete(values, option.Name)
		}
	}
	apply(v.coerce)
	apply((*Option).choose)
	v.failAt(at, d.Rules.checkRequirements(values))
	apply(v.suboptions)
	if v.err == nil {
		v.warnOfIdleOptions(d, values, at)
	}
	return values
}

// gather takes each option from its last alias, or else its own name.
func (v *validation) gather(d *Declaration, raw map[string]any, at location) map[string]any {
	values := map[string]any{}
	for _, option := range d.Options {
		var value any
		for _, name := range option.names() {
			if raw[name] == nil {
				continue
			}
			if value != nil {
				v.runner.Warn(fmt.Sprintf("Both option %s and its alias %s are set.", at.dotted(option.Name), at.dotted(name)))
			}
			value = jsonvalue.Copy(raw[name])
			if option.NoLog {
				v.runner.Mask(leaves(value)...)
			}
		}
		if value != nil {
			values[option.Name] = value
			v.given[at[v.root:].dotted(option.Name)] = true
		}
	}
	return values
}

func (v *validation) coerce(option *Option, value any, at location) (any, error) {
	if option.Default != nil {
		value = jsonvalue.Copy(value) // It may be the default, which is shared.
	}
	if itemType := option.itemType(); itemType == TypeStr || itemType == TypePath {
		v.maskMisplacedDicts(value, option.Type == TypeList)
	}
	value, err := option.coerce(value, at)
	if option.NoLog {
		v.runner.Mask(leaves(value)...)
	}
	return value, err
}

// maskMisplacedDicts hides the text that a dict becomes where a string was expected. A slip
// of indentation can put cloud-init there, and as text no module would know it for a secret.
func (v *validation) maskMisplacedDicts(value any, isList bool) {
	items, ok := value.([]any)
	if !ok || !isList {
		items = []any{value}
	}
	for _, item := range items {
		if _, isString := item.(string); !isString {
			if text := pythonStr(item); strings.Contains(text, ": ") {
				v.runner.MaskInMessages(text)
			}
		}
	}
}

func (v *validation) suboptions(option *Option, value any, at location) (any, error) {
	if option.Suboptions == nil {
		return value, nil
	}
	items, isList := value.([]any)
	if !isList {
		return v.options(option.Suboptions, value.(map[string]any), at.child(option.Name)), nil
	}
	for i, item := range items {
		items[i] = v.options(option.Suboptions, item.(map[string]any), at.child(fmt.Sprintf("%s[%d]", option.Name, i)))
	}
	return items, nil
}

// findUndeclared fails at once on a refused option, whose advice explains any other error.
func (v *validation) findUndeclared(d *Declaration, raw map[string]any, at location) {
	for _, name := range slices.Sorted(maps.Keys(raw)) {
		if _, declared := d.positions[name]; declared {
			continue
		}
		if advice, refused := d.Rules.Refused[name]; refused {
			if raw[name] != nil && !IsBlank(raw[name]) {
				v.fail(v.unsupported(at.dotted(name), advice))
			}
			continue
		}
		if v.unknown == nil {
			v.supported = d.supported() + d.hint(name)
		}
		v.unknown = append(v.unknown, at.dotted(name))
	}
}

func (d *Declaration) supported() string {
	var names, aliases []string
	for _, option := range d.Options {
		names, aliases = append(names, option.Name), append(aliases, option.Aliases...)
	}
	slices.Sort(names)
	slices.Sort(aliases)
	list := strings.Join(names, ", ")
	if aliases != nil {
		list += " (" + strings.Join(aliases, ", ") + ")"
	}
	return "Supported parameters include: " + list + "."
}

// hint names the option that an unknown name is a slip for, if there is one.
func (d *Declaration) hint(unknown string) (hint string) {
	limit := min(3, len(unknown)/2)
	for _, name := range slices.Sorted(maps.Keys(d.positions)) {
		if len(unknown) > len(name)+limit {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(unknown), name); distance < limit {
			limit, hint = distance, fmt.Sprintf(" Did you mean %s for %s?", name, unknown)
		}
	}
	return hint
}
