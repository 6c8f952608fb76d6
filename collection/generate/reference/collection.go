// Package reference turns the modules' declarations and doc comments into
// Ansible's documentation and routing, and into the manual's module reference.
//
// A module's package comment reads "Package name manages things.": that
// sentence, without its first two words, is the summary, and the rest is the
// description. Its examples are the tasks in examples.yml, beside the code.
package reference

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"virtgo.kubevirt/collection/generate/output"
	"virtgo.kubevirt/internal/ansible"
)

// collectionName qualifies the names of modules and plugins.
const collectionName = "virtgo.kubevirt"

// Collection is the documentation of every module.
type Collection struct {
	Modules []Module
	// Connection holds the options that the modules share, which are documented once.
	Connection []Entry
}

// Module is the documentation of one module.
type Module struct {
	ansible.Spec
	Summary            string
	Description, Notes Text
	// Connects tells that it takes the connection options, which Options leaves out.
	Connects         bool
	Options, Results []Entry
	Examples         string
}

// Collection documents the modules, each of which has a folder of its name in
// the given one, and reports every problem that it finds.
func (s *Source) Collection(folder string, modules []ansible.Module, connection reflect.Type) (*Collection, error) {
	shared, _, err := s.Options(connection, nil)
	if err != nil {
		return nil, err
	}
	collection := &Collection{Connection: shared}
	var problems []error
	accepted := map[string][]Entry{}
	for _, declared := range modules {
		module, err := s.module(path.Join(folder, declared.Name), declared)
		for _, name := range declared.Names() {
			if _, taken := accepted[name]; taken {
				err = errors.Join(err, fmt.Errorf("the name %s is taken by another module", name))
			}
			accepted[name] = module.Options
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("module %s:\n%w", declared.Name, err))
		}
		module.takeOut(shared)
		collection.Modules = append(collection.Modules, module)
	}
	if problems != nil {
		return nil, errors.Join(problems...)
	}
	for _, module := range collection.Modules {
		if err := checkExamples(module, accepted); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", path.Join(folder, module.Name, examplesFile), err))
		}
	}
	return collection, errors.Join(problems...)
}

func (s *Source) module(folder string, declared ansible.Module) (Module, error) {
	module := Module{Spec: declared.Spec}
	pkg, err := s.load(importPrefix + folder)
	if err != nil {
		return module, fmt.Errorf("a module's name must be that of its folder: %w", err)
	}
	var optionsErr, resultsErr error
	module.Options, module.Notes, optionsErr = s.Options(declared.OptionsType, declared.Defaults)
	module.Results, resultsErr = s.Results(declared.ResultType)
	examples, examplesErr := os.ReadFile(filepath.Join(s.root, folder, examplesFile))
	module.Examples = tidyExamples(string(examples))
	return module, errors.Join(module.describe(pkg), optionsErr, resultsErr, examplesErr)
}

func (m *Module) describe(pkg *goPackage) error {
	text := parseText(pkg.comment)
	if len(text) == 0 || !strings.HasPrefix(text[0], "Package "+pkg.name+" ") {
		return fmt.Errorf("the package comment must say what the module does, as in \"Package %s manages things.\"", pkg.name)
	}
	first := strings.TrimPrefix(text[0], "Package "+pkg.name+" ")
	text[0] = strings.ToUpper(first[:1]) + first[1:]
	summary, _, _ := strings.Cut(text[0], ". ")
	m.Summary, m.Description = strings.TrimSuffix(summary, "."), text
	return nil
}

// takeOut removes the shared options, if the module has them all. One with a default of its own stays.
func (m *Module) takeOut(shared []Entry) {
	m.Connects = !slices.ContainsFunc(shared, func(entry Entry) bool { return find(m.Options, entry.Name) == nil })
	if m.Connects {
		m.Options = slices.DeleteFunc(slices.Clone(m.Options), func(entry Entry) bool {
			return reflect.DeepEqual(find(shared, entry.Name), &entry)
		})
	}
}

func find(entries []Entry, name string) *Entry {
	for i, entry := range entries {
		if entry.Name == name || slices.Contains(entry.Aliases, name) {
			return &entries[i]
		}
	}
	return nil
}

func (m *Module) names() []string {
	return append([]string{m.Name}, m.Aliases...)
}

// Files returns every generated file but the catalog.
func (c *Collection) Files() (output.Files, error) {
	files := output.Files{"docs/modules.md": c.indexPage()}
	var problems []error
	add := func(path string, render func() ([]byte, error)) {
		content, err := render()
		if files[path] = content; err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", path, err))
		}
	}
	add("meta/runtime.yml", c.runtime)
	add("plugins/doc_fragments/"+connectionFragment+".py", c.fragment)
	for _, module := range c.Modules {
		files["docs/modules/"+module.Name+".md"] = module.page()
		for _, name := range module.names() {
			files["plugins/action/"+name+".py"] = []byte(actionAlias)
			add("plugins/modules/"+name+".py", func() ([]byte, error) { return module.stub(name) })
		}
	}
	return files, errors.Join(problems...)
}
