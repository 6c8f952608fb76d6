package ansible

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// condition is an option's only tag: it has an effect only if another option is given, or has one of some values.
type condition struct {
	option string
	values []string
}

func parseCondition(tag string) condition {
	option, values, _ := strings.Cut(tag, "=")
	return condition{option, tagList(values)}
}

// verify looks for a condition that could never be met.
func (c condition) verify(d *Declaration) error {
	other := d.option(c.option)
	if other == nil {
		return fmt.Errorf("the only tag names %q, which is no option", c.option)
	}
	for _, value := range c.values {
		if other.Choices != nil && !other.isChoice(value) {
			return fmt.Errorf("the only tag names %q, which is no choice of %s", value, c.option)
		}
	}
	return nil
}

// warnOfIdleOptions names the options that were set to no purpose. It is no failure: one task may serve for several states.
func (v *validation) warnOfIdleOptions(d *Declaration, values map[string]any, at location) {
	for _, option := range d.Options {
		only, value := option.only, values[option.Name]
		if only.option == "" || value == nil || reflect.DeepEqual(value, option.Default) {
			continue
		}
		switch other := values[only.option]; {
		case only.values == nil && other == nil:
			v.runner.Warn(fmt.Sprintf("%s has no effect without %s", at.dotted(option.Name), only.option))
		case only.values != nil && !slices.Contains(only.values, fmt.Sprint(other)):
			v.runner.Warn(fmt.Sprintf("%s has no effect without %s: %s", at.dotted(option.Name), only.option, strings.Join(only.values, " or ")))
		}
	}
}
