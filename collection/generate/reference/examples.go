package reference

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const examplesFile = "examples.yml"

func tidyExamples(file string) string {
	return strings.TrimSpace(strings.TrimPrefix(strings.ReplaceAll(file, "\r\n", "\n"), "---\n")) + "\n"
}

// checkExamples makes sure that the examples call their module, and that they use
// only options that exist. Values go unchecked, since they may be templates.
func checkExamples(module Module, accepted map[string][]Entry) error {
	var tasks []any
	if err := yaml.Unmarshal([]byte(module.Examples), &tasks); err != nil {
		return fmt.Errorf("expected a list of tasks: %w", err)
	}
	var problems []error
	called := false
	visitCalls(tasks, func(name string, args any) {
		called = called || slices.Contains(module.names(), name)
		if options, known := accepted[name]; known {
			problems = append(problems, checkOptionNames(name, args, options))
		}
	})
	if !called {
		problems = append(problems, fmt.Errorf("no task calls %s.%s", collectionName, module.Name))
	}
	return errors.Join(problems...)
}

func visitCalls(node any, visit func(module string, args any)) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			visitCalls(item, visit)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(node)) {
			if module, isCall := strings.CutPrefix(key, collectionName+"."); isCall {
				visit(module, node[key])
			} else {
				visitCalls(node[key], visit)
			}
		}
	}
}

func checkOptionNames(parent string, args any, options []Entry) error {
	var problems []error
	switch args := args.(type) {
	case []any:
		for _, item := range args {
			problems = append(problems, checkOptionNames(parent, item, options))
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(args)) {
			if option := find(options, name); option == nil {
				problems = append(problems, fmt.Errorf("%s has no option %s", parent, name))
			} else if option.Children != nil {
				problems = append(problems, checkOptionNames(parent+"."+name, args[name], option.Children))
			}
		}
	}
	return errors.Join(problems...)
}
