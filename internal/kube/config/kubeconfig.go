package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"virtgo.kubevirt/internal/textfile"
)

// noKubeconfigError means that none of the candidate files exists.
type noKubeconfigError struct {
	paths []string
	from  string
}

func (e *noKubeconfigError) Error() string {
	shown := make([]string, len(e.paths))
	for i, path := range e.paths {
		shown[i] = showPath(path)
	}
	return fmt.Sprintf("no kubeconfig file at %s (%s)", strings.Join(shown, " or "), e.from)
}

func kubeconfigProfile(s *settings) (*profile, error) {
	config, label, err := loadKubeconfig(s)
	if err != nil {
		return nil, err
	}
	name, hint := s.context.value, "from "+s.context.from
	if name == "" {
		name, hint = config.CurrentContext, "its current-context"
	}
	if name == "" {
		return nil, fmt.Errorf("%s has no current-context: set the context option (contexts: %s)",
			label, entryNames(config.Contexts))
	}
	context, ok := config.Contexts[name]
	if !ok {
		return nil, fmt.Errorf("%s has no context %q (%s); contexts: %s", label, name, hint, entryNames(config.Contexts))
	}
	cluster, ok := config.Clusters[context.Cluster]
	if !ok {
		return nil, fmt.Errorf("%s has no cluster %q, which context %q names; clusters: %s",
			label, context.Cluster, name, entryNames(config.Clusters))
	}
	p := &profile{cluster: *cluster, context: name, userName: context.AuthInfo, source: label + ", context " + name}
	if user, ok := config.AuthInfos[context.AuthInfo]; ok {
		p.user = *user
	} else if context.AuthInfo != "" && !s.apiKey.isSet() && !s.clientCert.isSet() && !s.username.isSet() {
		// kubectl carries on without credentials, which is right behind an authenticating proxy.
		s.warnings = append(s.warnings, fmt.Sprintf("%s has no user %q, which context %q names; users: %s",
			label, context.AuthInfo, name, entryNames(config.AuthInfos)))
	}
	return p, nil
}

// loadKubeconfig returns the configuration and the words that name it in messages.
func loadKubeconfig(s *settings) (*clientcmdapi.Config, string, error) {
	switch value := s.kubeconfig.(type) {
	case nil:
		if paths := nonBlank(filepath.SplitList(os.Getenv(clientcmd.RecommendedConfigPathEnvVar))); paths != nil {
			return loadFiles(paths, "from KUBECONFIG")
		}
		return loadFiles([]string{"~/.kube/config"}, "the default")
	case string:
		if isContent(value) {
			return loadContent([]byte(value), s.kubeconfigFrom)
		}
		return loadFiles(nonBlank(filepath.SplitList(value)), "from "+s.kubeconfigFrom)
	case []any:
		var paths []string
		for i, item := range value {
			path, ok := item.(string)
			if !ok || isContent(path) {
				return nil, "", fmt.Errorf("kubeconfig is a list, so it must hold paths, but item %d is not one", i+1)
			}
			paths = append(paths, filepath.SplitList(path)...)
		}
		return loadFiles(nonBlank(paths), "from "+s.kubeconfigFrom)
	case map[string]any:
		content, err := json.Marshal(value)
		if err != nil {
			return nil, "", errors.New("the kubeconfig option holds a value that is not JSON")
		}
		return loadContent(content, s.kubeconfigFrom)
	}
	return nil, "", errors.New("kubeconfig must be a path, a list of paths or a mapping")
}

// isContent tells a kubeconfig's text, as a file lookup or a CI secret gives it, from a path.
func isContent(value string) bool {
	value = strings.TrimSpace(value)
	// A fragment taken for a list of paths would be quoted, secrets and all, as files that do not exist.
	signs := []string{"\n", "clusters:", "users:", "token: ", "password: ", "-data: "}
	return strings.HasPrefix(value, "{") || slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(value, sign) })
}

func loadContent(content []byte, label string) (*clientcmdapi.Config, string, error) {
	config, err := parseKubeconfig(content)
	if err != nil {
		return nil, "", fmt.Errorf("cannot read %s: %w", label, err)
	}
	return config, label, nil
}

// loadFiles merges files as the Python client does: missing files are skipped, the first entry of a name wins,
// and so does the last current-context (kubectl takes the first).
func loadFiles(paths []string, from string) (*clientcmdapi.Config, string, error) {
	if len(paths) == 0 {
		return nil, "", fmt.Errorf("the list of kubeconfig files is empty (%s)", from)
	}
	merged := clientcmdapi.NewConfig()
	var read, missing []string
	for _, path := range paths {
		path = textfile.ExpandHome(path)
		config, err := loadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			missing = append(missing, path)
			continue
		}
		if err != nil {
			return nil, "", fmt.Errorf("cannot read kubeconfig %s: %w", showPath(path), err)
		}
		read = append(read, path)
		addMissing(merged.Clusters, config.Clusters)
		addMissing(merged.AuthInfos, config.AuthInfos)
		addMissing(merged.Contexts, config.Contexts)
		if config.CurrentContext != "" {
			merged.CurrentContext = config.CurrentContext
		}
	}
	if read == nil {
		return nil, "", &noKubeconfigError{paths: missing, from: from}
	}
	return merged, "kubeconfig " + strings.Join(read, ":"), nil
}

// loadFile makes the paths inside the file absolute: they are relative to its folder.
func loadFile(path string) (*clientcmdapi.Config, error) {
	content, err := readFile(path)
	if err != nil {
		return nil, err
	}
	config, err := parseKubeconfig(content)
	if err != nil {
		return nil, err
	}
	for _, cluster := range config.Clusters {
		cluster.LocationOfOrigin = path
		expandHomes(clientcmd.GetClusterFileReferences(cluster))
	}
	for _, user := range config.AuthInfos {
		user.LocationOfOrigin = path
		expandHomes(clientcmd.GetAuthInfoFileReferences(user))
	}
	return config, clientcmd.ResolveLocalPaths(config)
}

func expandHomes(paths []*string) {
	for _, path := range paths {
		*path = textfile.ExpandHome(*path)
	}
}

func addMissing[T any](into, from map[string]T) {
	for name, entry := range from {
		if _, ok := into[name]; !ok {
			into[name] = entry
		}
	}
}

func entryNames[T any](entries map[string]T) string {
	if len(entries) == 0 {
		return "none"
	}
	return strings.Join(slices.Sorted(maps.Keys(entries)), ", ")
}
