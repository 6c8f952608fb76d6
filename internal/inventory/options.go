package inventory

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/kube/config"
)

// Options are the plugin's own, beside those of the connection and Ansible's for caching and constructed groups.
type Options struct {
	// The name of each host: a Python format string over `{name}`, `{namespace}` and `{uid}`.
	HostFormat string `option:"host_format" default:"{namespace}-{name}"`
	// The name of the group that holds the whole cluster. By default it is made from the API server's URL.
	Name string `option:"name"`
	// The namespaces to read. By default, all that the credentials can read. A list whose entries are all blank is refused.
	Namespaces []string `option:"namespaces,keep_blank"`
	// A label selector. It picks a host if it matches the VM or its VMI.
	LabelSelector string `option:"label_selector"`
	// The network whose address becomes `ansible_host`. By default, that of the first interface.
	NetworkName string `option:"network_name" aliases:"interface_name"`
	// With `network_name`, use the name that KubeSecondaryDNS gives the interface in place of its address.
	KubeSecondaryDNS bool `option:"kube_secondary_dns" default:"false" only:"network_name"`
	// Reach a guest through a LoadBalancer or NodePort Service for its SSH or WinRM port, if it has one.
	// Has no effect with `network_name`.
	UseService bool `option:"use_service" default:"true"`
	// The domain that ends secondary DNS names and, with `append_base_domain`, node names. On OpenShift it is discovered.
	BaseDomain *string `option:"base_domain,keep_blank"`
	// Add the base domain to the node's name when a NodePort Service is used.
	AppendBaseDomain bool `option:"append_base_domain" default:"false" only:"use_service=true"`
	// Set `ansible_port` to null when no Service gives a port. Turn it off to set the port in group variables.
	UnsetAnsiblePort bool `option:"unset_ansible_port" default:"true"`
	// Put each host in a group `label_KEY_VALUE` for each label of its VM and VMI.
	CreateGroups bool `option:"create_groups" default:"false"`
	// The `ansible_connection` of a Windows guest that has none yet.
	WindowsConnection string `option:"default_win_ansible_connection" default:"winrm" choices:"winrm,psrp,ssh,ansible.builtin.winrm,ansible.builtin.psrp,ansible.builtin.ssh"`
	// Lead SSH to each running guest through the API server, so that the controller needs no route to it.
	// Hosts on WinRM or PSRP get no tunnel.
	SSHTunnel bool `option:"ssh_tunnel" default:"false"`
	// The API version of VMs and VMIs.
	APIVersion string `option:"api_version" default:"kubevirt.io/v1"`
	// The older form of this file: a list of one mapping, whose keys count as if they stood at the top.
	Connections any `option:"connections"`
}

// config is an inventory file, understood.
type settings struct {
	Options    `option:",group"`
	Connection config.Options `option:",group"`

	hostName hostFormat
}

// ansibleOptions are read by Ansible itself.
func ansibleOptions() []string {
	return []string{
		"plugin", "compose", "groups", "keyed_groups", "strict", "leading_separator", "use_extra_vars",
		"cache", "cache_plugin", "cache_timeout", "cache_connection", "cache_prefix",
	}
}

func readConfig(runner *ansible.Runner, file map[string]any) (*settings, error) {
	file = maps.Clone(file)
	maps.DeleteFunc(file, func(key string, _ any) bool { return slices.Contains(ansibleOptions(), key) })
	if err := liftConnection(file); err != nil {
		return nil, err
	}
	if err := dropUnknown(runner, file); err != nil {
		return nil, err
	}
	c, _, err := ansible.Decode[settings](runner, "", file, nil)
	if err != nil {
		return nil, err
	}
	var namespaces []string
	for _, namespace := range c.Namespaces {
		if namespace = strings.TrimSpace(namespace); namespace != "" && !slices.Contains(namespaces, namespace) {
			namespaces = append(namespaces, namespace)
		}
	}
	if len(c.Namespaces) > 0 && namespaces == nil {
		return nil, errors.New("namespaces has only blank entries, as an unset variable gives; name a namespace, or remove the option to read them all")
	}
	c.Namespaces = namespaces
	if c.hostName, err = parseHostFormat(c.HostFormat); err != nil {
		return nil, fmt.Errorf("host_format %q: %w", c.HostFormat, err)
	}
	return c, nil
}

func liftConnection(file map[string]any) error {
	connections, isList := file["connections"].([]any)
	switch {
	case !isList && file["connections"] != nil:
		return errors.New("connections must be a list of one mapping; its keys can also stand at the top of the file")
	case len(connections) > 1:
		return fmt.Errorf("connections has %d entries: give each cluster an inventory file of its own", len(connections))
	case len(connections) == 1 && connections[0] != nil:
		entry, isMapping := connections[0].(map[string]any)
		if !isMapping {
			return errors.New("the entry of connections must be a mapping")
		}
		maps.Copy(file, entry)
	}
	return nil
}

// dropUnknown only warns, because kubevirt.core accepts any key and files that work there must work here.
func dropUnknown(runner *ansible.Runner, file map[string]any) error {
	declaration, err := ansible.Declare(reflect.TypeFor[settings](), nil)
	if err != nil {
		return err
	}
	var known []string
	for _, option := range declaration.Options {
		known = append(append(known, option.Name), option.Aliases...)
	}
	for _, key := range slices.Sorted(maps.Keys(file)) {
		if slices.Contains(known, key) {
			continue
		}
		delete(file, key)
		distance := func(name string) int { return levenshtein.ComputeDistance(strings.ToLower(key), name) }
		nearest := slices.MinFunc(slices.Concat(known, ansibleOptions()), func(a, b string) int { return distance(a) - distance(b) })
		switch {
		case nearest == key:
			runner.Warn(fmt.Sprintf("%s is ignored inside connections: move it to the top of the file", key))
		case distance(nearest) <= 2:
			runner.Warn(fmt.Sprintf("the unknown option %q is ignored: did you mean %s?", key, nearest))
		default:
			runner.Warn(fmt.Sprintf("the unknown option %q is ignored", key))
		}
	}
	return nil
}

func (c *settings) needsServices() bool { return c.UseService && c.NetworkName == "" }

func (c *settings) usesSecondaryDNS() bool { return c.KubeSecondaryDNS && c.NetworkName != "" }

func (c *settings) needsDomain() bool {
	return c.BaseDomain == nil && (c.usesSecondaryDNS() || c.needsServices() && c.AppendBaseDomain)
}
