// Package tunnel carries SSH to a guest through the API server, over KubeVirt's portforward
// subresource. A [Route] writes the arguments for ssh, whose ProxyCommand then runs [Main].
package tunnel

import (
	"os"
	"strconv"
	"strings"

	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/object"
)

const (
	// Command is the executable's first argument when it serves as a ProxyCommand.
	Command = "tunnel"
	// Placeholder stands for the executable's path until the ssh_tunnel lookup has found it.
	Placeholder = "virtgo_kubevirt"
)

// Guest names a VM. Its UID is the VirtualMachine's or, if there is none, the VMI's.
type Guest struct{ Namespace, Name, UID string }

// Alias is the name by which ssh knows the guest. Unlike an address, it never passes to another VM.
func (g Guest) Alias() string {
	shortUID, _, _ := strings.Cut(g.UID, "-")
	return strings.Map(func(r rune) rune {
		if isAlphanumeric(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, g.Name+"."+g.Namespace+"."+shortUID)
}

// Route is the way to the guests of one cluster.
type Route struct {
	// command is the start of the ProxyCommand, ready for ssh.
	command string
}

// NewRoute returns the route through the API server at that URL.
func NewRoute(executable, server string, handover config.Handover) Route {
	words := []string{commandWord(executable), Command}
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				words = append(words, commandWord("--"+flag+"="+value))
			}
		}
	}
	opts := &handover.Options
	kubeconfig, _ := opts.Kubeconfig.(string)
	add(flagKubeconfig, kubeconfig)
	for _, flag := range textFlags(opts) {
		add(flag.name, *flag.value)
	}
	for _, flag := range switchFlags(opts) {
		if *flag.value != nil {
			add(flag.name, strconv.FormatBool(**flag.value))
		}
	}
	add(flagGroup, opts.ImpersonateGroups...)
	add(flagNeeds, handover.Needs...)
	add(flagListedAt, server)
	return Route{strings.Join(words, " ")}
}

// SSHArgs returns the arguments that lead ssh, scp and sftp to the guest, quoted as for a shell.
func (r Route) SSHArgs(guest Guest) string {
	command := r.command + " " + commandWord("--"+flagUID+"="+guest.UID) + " " + commandWord(guest.Namespace+"/"+guest.Name) + " %p"
	return "-o HostKeyAlias=" + guest.Alias() + " -o " + shellWord("ProxyCommand="+command)
}

// SSHArgs is [Route.SSHArgs] for a task's result: it names this executable, and the connection
// that the task used. It is empty if there is no such VM.
func SSHArgs(opts config.Options, used *config.Connection, vm object.Object) string {
	executable, err := os.Executable()
	if err != nil || vm.UID() == "" {
		return ""
	}
	route := NewRoute(executable, used.Config.Host, used.HandOverAll(opts))
	return route.SSHArgs(Guest{Namespace: vm.Namespace(), Name: vm.Name(), UID: vm.UID()})
}

// commandWord quotes a word of a ProxyCommand, in which ssh expands % before a shell reads it.
func commandWord(word string) string {
	return strings.ReplaceAll(shellWord(word), "%", "%%")
}

func shellWord(word string) string {
	special := func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("_-+=:,./@", r) }
	if word != "" && !strings.ContainsFunc(word, special) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func isAlphanumeric(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9'
}
