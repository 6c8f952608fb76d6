package reference

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"virtgo.kubevirt/internal/ansible"
)

// Entry documents an option or a result key.
type Entry struct {
	Name           string
	Description    Text
	Type, Elements ansible.Type
	// Children are the suboptions, or the keys inside a result.
	Children []Entry

	// These are for options.
	Aliases  []string
	Required bool
	Default  any
	Choices  []any

	// Returned says when a result key is present.
	Returned string
}

// Options documents the options that a struct declares, and returns its rules as sentences.
// It fails on a mistake in the declaration and on an option without a doc comment.
func (s *Source) Options(options reflect.Type, defaults map[string]any) (entries []Entry, rules Text, err error) {
	declaration, err := ansible.Declare(options, defaults)
	if err != nil {
		return nil, nil, err
	}
	entries, err = s.optionEntries(declaration, options.PkgPath())
	return entries, describeRules(declaration.Rules), err
}

func (s *Source) optionEntries(declaration *ansible.Declaration, parentPackage string) ([]Entry, error) {
	var entries []Entry
	var problems []error
	for _, option := range declaration.Options {
		importPath := cmp.Or(option.Owner.PkgPath(), parentPackage)
		description, err := s.fieldText(importPath, option.Owner, option.Field)
		problems = append(problems, err)
		entry := Entry{
			Name: option.Name, Description: description, Type: option.Type, Elements: option.Elements,
			Aliases: option.Aliases, Required: option.Required, Default: option.Default, Choices: option.Choices,
		}
		if option.Suboptions != nil {
			entry.Description = append(entry.Description, describeRules(option.Suboptions.Rules)...)
			entry.Children, err = s.optionEntries(option.Suboptions, importPath)
			problems = append(problems, err)
		}
		entries = append(entries, entry)
	}
	return entries, errors.Join(problems...)
}

func describeRules(rules ansible.Rules) (text Text) {
	for _, names := range rules.MutuallyExclusive {
		text = append(text, "Give at most one of "+quoted(names, ", ")+".")
	}
	for _, names := range rules.RequiredOneOf {
		text = append(text, "Give at least one of "+quoted(names, ", ")+".")
	}
	for _, rule := range rules.RequiredIf {
		conjunction := " and "
		if rule.Any {
			conjunction = " or "
		}
		text = append(text, fmt.Sprintf("`%s: %v` needs %s.", rule.Option, rule.Value, quoted(rule.Requires, conjunction)))
	}
	for _, name := range slices.Sorted(maps.Keys(rules.RequiredBy)) {
		text = append(text, fmt.Sprintf("`%s` needs %s.", name, quoted(rules.RequiredBy[name], " and ")))
	}
	return text
}
