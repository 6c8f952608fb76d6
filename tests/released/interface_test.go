// Package released holds today's interface to the one in interface.txt. It reads what ansible-doc shows,
// which `make lint` keeps equal to the modules' declarations.
package released

import (
	"cmp"
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

const (
	root   = "../.."
	record = "interface.txt"
	header = `# The released interface, one fact a line. "closed" means that an option takes only its suboptions.
# At a release, add what is new with: go test ./tests/released -record
# The hostvar lines are added by hand, and checked in tests/e2e/stored_test.go.
`
)

var recording = flag.Bool("record", false, "write today's interface to "+record+", if it breaks nothing")

func TestReleasedInterfaceIsKept(t *testing.T) {
	released, today := parse(read(t, record)), describe(t)
	require.NotEmpty(t, released)
	for subject, known := range released {
		// Only a cluster shows these.
		if strings.HasPrefix(subject, "hostvar ") {
			today[subject] = known
		}
	}
	if found := breaks(released, today); found != nil {
		t.Fatalf("Released playbooks would break:\n%s", strings.Join(found, "\n"))
	}
	if *recording {
		require.NoError(t, os.WriteFile(record, []byte(header+today.String()), 0o644))
	}
}

// entry is an option or a result key, as Ansible documents it.
type entry struct {
	Description              any
	Type, Elements, Returned string
	Required                 bool
	Default                  any
	Choices                  []any
	Aliases                  []string
	Env                      []struct{ Name string }
	Suboptions, Contains     map[string]entry
}

type documentation struct {
	Fragments []string `yaml:"extends_documentation_fragment"`
	Options   map[string]entry
}

func describe(t *testing.T) facts {
	today := facts{}
	for folder, kind := range map[string]string{"modules": "module", "inventory": "inventory", "lookup": "lookup"} {
		files, err := filepath.Glob(filepath.Join(root, "plugins", folder, "[a-z]*.py"))
		require.NoError(t, err)
		for _, file := range files {
			describePlugin(t, today, kind+" "+strings.TrimSuffix(filepath.Base(file), ".py"), file)
		}
	}

	var runtime struct {
		Groups  map[string][]string `yaml:"action_groups"`
		Routing struct {
			Modules map[string]any
		} `yaml:"plugin_routing"`
	}
	require.NoError(t, yaml.Unmarshal([]byte(read(t, root, "meta/runtime.yml")), &runtime))
	for module := range runtime.Routing.Modules {
		today.add("module "+module, "routed")
	}
	for group, modules := range runtime.Groups {
		for _, module := range modules {
			today.add("module "+module, "group "+group)
		}
	}

	for _, target := range regexp.MustCompile(`(?m)^([a-z0-9-]+):.*## `).FindAllStringSubmatch(read(t, root, "Makefile"), -1) {
		today.add("make "+target[1], "exists")
	}
	describeAnnotations(t, today)
	return today
}

// describeAnnotations finds the constants that name them. A test that uses the constant would not notice a new name.
func describeAnnotations(t *testing.T, today facts) {
	constant := regexp.MustCompile(`= "(virtgo\.kubevirt/[a-z-]+)"`)
	require.NoError(t, filepath.WalkDir(filepath.Join(root, "internal"), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			for _, match := range constant.FindAllStringSubmatch(read(t, path), -1) {
				today.add("annotation "+match[1], "exists")
			}
		}
		return err
	}))
}

func describePlugin(t *testing.T, today facts, plugin, file string) {
	today.add(plugin, "exists")
	own := variable[documentation](t, file, "DOCUMENTATION")
	for _, fragment := range own.Fragments {
		if name, ours := strings.CutPrefix(fragment, "virtgo.kubevirt."); ours {
			shared := variable[documentation](t, filepath.Join(root, "plugins/doc_fragments", name+".py"), "DOCUMENTATION")
			describeEntries(t, today, plugin+" option ", shared.Options)
		} else {
			today.add(plugin, "extends "+fragment)
		}
	}
	describeEntries(t, today, plugin+" option ", own.Options)
	describeEntries(t, today, plugin+" result ", variable[map[string]entry](t, file, "RETURN"))
}

var environmentVariable = regexp.MustCompile(`C\(([A-Z][A-Z0-9_]+)\)`)

func describeEntries(t *testing.T, today facts, prefix string, entries map[string]entry) {
	text := func(value any) string {
		encoded, err := json.Marshal(value)
		require.NoError(t, err)
		return string(encoded)
	}
	for name, e := range entries {
		subject := prefix + name
		addIf := func(holds bool, fact string) {
			if holds {
				today.add(subject, fact)
			}
		}
		today.add(subject, "type "+cmp.Or(e.Type, "str"))
		addIf(e.Elements != "", "elements "+e.Elements)
		addIf(e.Required, "required")
		addIf(e.Default != nil, "default "+text(e.Default))
		addIf(e.Suboptions != nil, "closed")
		addIf(e.Returned == "success" || e.Returned == "always", "returned success")
		for _, choice := range e.Choices {
			today.add(subject, "choice "+text(choice))
		}
		for _, alias := range e.Aliases {
			today.add(subject, "alias "+alias)
		}
		for _, env := range e.Env {
			today.add(subject, "env "+env.Name)
		}
		// A module's documentation has no field for its variables.
		_, fallbacks, _ := strings.Cut(text(e.Description), "Falls back to")
		for _, env := range environmentVariable.FindAllStringSubmatch(fallbacks, -1) {
			today.add(subject, "env "+env[1])
		}
		describeEntries(t, today, subject+".", e.Suboptions)
		describeEntries(t, today, subject+".", e.Contains)
	}
}

// variable decodes the YAML that a Python file assigns to a name, if it does.
func variable[T any](t *testing.T, file, name string) (value T) {
	match := regexp.MustCompile(`(?s)\b` + name + ` = r(?:"""(.*?)"""|'''(.*?)''')`).FindStringSubmatch(read(t, file))
	if match != nil {
		require.NoError(t, yaml.Unmarshal([]byte(match[1]+match[2]), &value), file)
	}
	return value
}

func read(t *testing.T, path ...string) string {
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}
