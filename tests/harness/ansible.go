package harness

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Version is an installation of Ansible.
type Version string

const (
	// Newest and Oldest are the ends of the supported range of ansible-core. They see no collection but ours.
	Newest Version = "newest"
	Oldest Version = "oldest"
	// Peer also has kubevirt.core, kubernetes.core and the Python client.
	Peer Version = "peer"
	// Tools also has Molecule and ansible-runner.
	Tools Version = "tools"
)

// Bin returns the folder of the version's commands.
func (v Version) Bin(t testing.TB) string {
	t.Helper()
	name := "ansible-" + string(v)
	fallback := filepath.Join(cmp.Or(os.Getenv("TOOLS"), ".tools"), name, "bin")
	return location{"VIRTGO_ANSIBLE_" + strings.ToUpper(string(v)), fallback, "tools-" + name}.must(t)
}

// EachAnsible runs a parallel subtest on the oldest and on the newest Ansible.
func EachAnsible(t *testing.T, test func(t *testing.T, version Option)) {
	t.Helper()
	for _, version := range []Version{Oldest, Newest} {
		t.Run(string(version), func(t *testing.T) {
			t.Parallel()
			test(t, On(version))
		})
	}
}

// On picks the Ansible to run in place of [Newest].
func On(version Version) Option {
	return func(run *invocation) { run.ansible = version }
}

// Flags adds to Ansible's command line.
func Flags(flags ...string) Option {
	return func(run *invocation) { run.flags = append(run.flags, flags...) }
}

// Vars gives Ansible extra variables, as a map or YAML text.
func Vars(vars any) Option {
	return func(run *invocation) {
		Flags("--extra-vars", "@"+run.h.WriteFile(uniqueName("vars")+".json", string(run.h.encode(vars))))(run)
	}
}

// Inventory gives Ansible an inventory file of that name and text. Without one there is only the implicit localhost.
func Inventory(name, text string) Option {
	return func(run *invocation) { Flags("--inventory", run.h.WriteFile(name, run.h.Text(text)))(run) }
}

// Playbook runs ansible-playbook with the installed collection, and asserts nothing. playbook is YAML text if it has
// several lines, else a path: absolute, or from the repository's root, such as examples/quickstart.yml.
func (h *Harness) Playbook(playbook string, options ...Option) *Output {
	h.t.Helper()
	return h.StartPlaybook(playbook, options...).Wait()
}

// Tasks is [Harness.Playbook] for a list of tasks on localhost.
func (h *Harness) Tasks(tasks string, options ...Option) *Output {
	h.t.Helper()
	indented := "    " + strings.ReplaceAll(h.Text(tasks), "\n", "\n    ")
	return h.Playbook("- hosts: localhost\n  gather_facts: false\n  tasks:\n"+indented+"\n", options...)
}

// StartPlaybook is [Harness.Playbook] in the background.
func (h *Harness) StartPlaybook(playbook string, options ...Option) *Process {
	h.t.Helper()
	switch {
	case strings.Contains(playbook, "\n"):
		playbook = h.WriteFile(uniqueName("playbook")+".yml", h.Text(playbook))
	case !filepath.IsAbs(playbook):
		playbook = Repository(h.t, playbook)
	}
	return h.startAnsible("ansible-playbook", append(slices.Clone(options), Flags(playbook)))
}

// Ansible runs another of Ansible's commands: Ansible("ansible-inventory", Inventory(...), Flags("--list")).
func (h *Harness) Ansible(command string, options ...Option) *Output {
	h.t.Helper()
	return h.startAnsible(command, options).Wait()
}

func (h *Harness) startAnsible(command string, options []Option) *Process {
	h.t.Helper()
	run := h.newInvocation(options)
	bin := run.ansible.Bin(h.t)
	run.env["PATH"] = bin + string(os.PathListSeparator) + run.env["PATH"]
	if _, given := run.env["ANSIBLE_COLLECTIONS_PATH"]; !given {
		run.env["ANSIBLE_COLLECTIONS_PATH"] = Collections(h.t)
	}
	defaults := map[string]string{
		// Empty files keep the machine's own configuration and inventory out.
		"ANSIBLE_CONFIG":                     h.WriteFile(uniqueName("ansible")+".cfg", ""),
		"ANSIBLE_INVENTORY":                  h.WriteFile(uniqueName("hosts"), ""),
		"ANSIBLE_COLLECTIONS_SCAN_SYS_PATH":  strconv.FormatBool(run.ansible == Peer),
		"ANSIBLE_LOCALHOST_WARNING":          "false",
		"ANSIBLE_INVENTORY_UNPARSED_WARNING": "false",
		"ANSIBLE_NOCOLOR":                    "true",
	}
	for name, value := range defaults {
		if _, given := run.env[name]; !given {
			run.env[name] = value
		}
	}
	argv := append([]string{filepath.Join(bin, command)}, run.flags...)
	if run.check {
		argv = append(argv, "--check")
	}
	if run.diff {
		argv = append(argv, "--diff")
	}
	return run.start(nil, argv...)
}

// Recap returns one column of a playbook's recap, such as "changed", summed over the hosts.
func (o *Output) Recap(column string) int {
	o.t.Helper()
	_, recap, _ := strings.Cut(o.Stdout, "PLAY RECAP")
	counts := regexp.MustCompile(`\b`+regexp.QuoteMeta(column)+`=(\d+)`).FindAllStringSubmatch(recap, -1)
	o.expect(counts != nil, "a recap with %s", column)
	total := 0
	for _, count := range counts {
		n, _ := strconv.Atoi(count[1])
		total += n
	}
	return total
}
