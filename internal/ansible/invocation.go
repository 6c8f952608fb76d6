package ansible

import "slices"

// invocationVerbosity is the -vvv from which Ansible shows a result's invocation.
const invocationVerbosity = 3

// invocation is a copy of the coerced options, for the result to repeat.
type invocation struct {
	declaration *Declaration
	values      map[string]any
}

// args lists every option, unset ones as null. Unless the module ran to its end
// it may not have masked what lies in dicts and raw values, so they are left out.
func (i *invocation) args(runner *Runner, moduleReturned bool) map[string]any {
	args := i.declaration.withNulls(i.values)
	if !moduleReturned {
		for _, option := range i.declaration.Options {
			if itemType := option.itemType(); itemType == TypeDict || itemType == TypeRaw {
				delete(args, option.Name)
			}
		}
		return args
	}
	runner.mu.Lock()
	edits := slices.Clone(runner.edits)
	runner.mu.Unlock()
	for _, edit := range edits {
		edit(args)
	}
	return args
}

func (d *Declaration) withNulls(values map[string]any) map[string]any {
	args := make(map[string]any, len(d.Options))
	for _, option := range d.Options {
		value := values[option.Name]
		if option.Suboptions != nil {
			switch nested := value.(type) {
			case map[string]any:
				value = option.Suboptions.withNulls(nested)
			case []any:
				for i, item := range nested {
					nested[i] = option.Suboptions.withNulls(item.(map[string]any))
				}
			}
		}
		args[option.Name] = value
	}
	return args
}
