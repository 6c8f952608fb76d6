package reference

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"virtgo.kubevirt/collection/generate/output"
)

// connectionFragment is the documentation fragment that holds the connection options.
const connectionFragment = "connection"

// stub returns the Python file from which ansible-doc shows the module under one of its names.
func (m *Module) stub(name string) ([]byte, error) {
	description := m.Description
	if others := slices.DeleteFunc(m.names(), func(other string) bool { return other == name }); len(others) > 0 {
		description = append(slices.Clip(description), "This module is also called "+quoted(others, " and ")+".")
	}
	documentation, documentationErr := mapping{
		{"module", name},
		{"short_description", strings.ReplaceAll(m.Summary, "`", "")},
		{"description", description.ansible()},
		// Ansible wants an author's GitHub account, or this word in its place.
		{"author", []string{"The " + collectionName + " contributors (!UNKNOWN)"}},
		{"attributes", m.attributes()},
	}.
		with(m.Connects, "extends_documentation_fragment", []string{collectionName + "." + connectionFragment}).
		with(true, "options", optionsMapping(m.Options)).
		with(m.Notes != nil, "notes", m.Notes.ansible()).
		text()
	results, resultsErr := resultsMapping(m.Results).text()

	file := "# " + output.Notice + "\n" + `"""Documentation only: the module itself is in the collection's executable."""` + "\n"
	problems := []error{documentationErr, resultsErr}
	for _, variable := range [][2]string{{"DOCUMENTATION", documentation}, {"EXAMPLES", m.Examples}, {"RETURN", results}} {
		assignment, err := pythonAssignment(variable[0], variable[1])
		file, problems = file+"\n"+assignment, append(problems, err)
	}
	return []byte(file), errors.Join(problems...)
}

func (m *Module) attributes() mapping {
	checkMode := mapping{{"description", "Predicts the result without changing anything."}, {"support", "full"}}
	diffMode := mapping{{"description", "Shows what changed, or would change in check mode."}, {"support", "full"}}
	if m.ReadOnly {
		diffMode[1].value = "N/A"
	}
	const details = "This module changes nothing."
	return mapping{
		{"check_mode", checkMode.with(m.ReadOnly, "details", details)},
		{"diff_mode", diffMode.with(m.ReadOnly, "details", details)},
	}
}

func (c *Collection) fragment() ([]byte, error) {
	return Fragment(c.Connection)
}

// Fragment returns a Python file for plugins/doc_fragments that documents the options.
func Fragment(options []Entry) ([]byte, error) {
	documentation, err := mapping{{"options", optionsMapping(options)}}.text()
	if err != nil {
		return nil, err
	}
	assignment, err := pythonAssignment("DOCUMENTATION", documentation)
	return []byte("# " + output.Notice + "\n\n\nclass ModuleDocFragment:\n    " + assignment), err
}

func optionsMapping(options []Entry) (all mapping) {
	for _, option := range options {
		all = append(all, pair{option.Name, typeMapping(option).
			with(option.Required, "required", true).
			with(option.Default != nil, "default", option.Default).
			with(option.Choices != nil, "choices", option.Choices).
			with(option.Aliases != nil, "aliases", option.Aliases).
			with(option.Children != nil, "suboptions", optionsMapping(option.Children))})
	}
	return all
}

func resultsMapping(results []Entry) (all mapping) {
	for _, result := range results {
		all = append(all, pair{result.Name, typeMapping(result).
			with(true, "returned", result.Returned).
			with(result.Children != nil, "contains", resultsMapping(result.Children))})
	}
	return all
}

func typeMapping(entry Entry) mapping {
	return mapping{{"description", entry.Description.ansible()}, {"type", entry.Type}}.
		with(entry.Elements != "", "elements", entry.Elements)
}

// pythonAssignment sets a variable to a text of whole lines.
func pythonAssignment(variable, text string) (string, error) {
	if variable != "EXAMPLES" {
		text = folded(text)
	}
	for _, quotes := range []string{`"""`, `'''`} {
		if !strings.Contains(text, quotes) {
			return fmt.Sprintf("%s = r%s\n%s%[2]s\n", variable, quotes, text), nil
		}
	}
	return "", fmt.Errorf("%s holds both kinds of triple quote, which no raw Python string can", variable)
}
