package config

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/tools/clientcmd/api/latest"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"

	"virtgo.kubevirt/internal/textfile"
)

// parseKubeconfig tidies the document before clientcmd sees it. clientcmd refuses much that people save, and its
// error for a repeated name prints every entry, credentials included.
func parseKubeconfig(content []byte) (*clientcmdapi.Config, error) {
	document, err := parseDocument(content)
	if err != nil {
		return nil, err
	}
	for _, list := range []string{"clusters", "users", "contexts"} {
		document[list] = firstOfEachName(document[list])
	}
	document["apiVersion"], document["kind"] = "v1", "Config"
	tidied, err := json.Marshal(document)
	if err != nil {
		return nil, errors.New("it is not a kubeconfig: a key is not text (is a {{ template }} left in it?)")
	}
	config, err := decodeKubeconfig(tidied)
	if err != nil {
		if cause, _, found := strings.Cut(err.Error(), " in list:"); found {
			err = errors.New(cause)
		}
		return nil, fmt.Errorf("it is not a valid kubeconfig: %w", err)
	}
	return config, nil
}

// decodeKubeconfig is clientcmd.Load for JSON, which spares each task two more passes of a YAML parser.
func decodeKubeconfig(encoded []byte) (*clientcmdapi.Config, error) {
	var stored clientcmdv1.Config
	if err := kubejson.Unmarshal(encoded, &stored); err != nil {
		return nil, err
	}
	latest.Scheme.Default(&stored)
	config := clientcmdapi.NewConfig()
	return config, latest.Scheme.Convert(&stored, config, nil)
}

func parseDocument(content []byte) (map[string]any, error) {
	var root yaml.Node
	content, err := textfile.Decode(content)
	if err != nil {
		return nil, err
	}
	if err := yaml.Unmarshal(content, &root); err != nil {
		// JSON has escapes that the YAML parser refuses, such as surrogate pairs.
		var value any
		if json.Unmarshal(content, &value) != nil {
			return nil, syntaxError(err)
		}
		root.Content = []*yaml.Node{{}}
		if err := root.Content[0].Encode(value); err != nil {
			return nil, syntaxError(err)
		}
	}
	if len(root.Content) == 0 || root.Content[0].Tag == "!!null" {
		return nil, errors.New("it is empty")
	}
	top := root.Content[0]
	if top.Kind != yaml.MappingNode {
		if strings.HasPrefix(top.Value, "$ANSIBLE_VAULT") {
			return nil, errors.New("it is encrypted with Ansible Vault: pass its content, as lookup('file', PATH)")
		}
		return nil, errors.New("it is not a kubeconfig: expected a mapping with clusters, users and contexts")
	}
	if err := tidyNode(top, ""); err != nil {
		return nil, err
	}
	var document map[string]any
	if err := top.Decode(&document); err != nil {
		return nil, syntaxError(err)
	}
	if kind, _ := document["kind"].(string); kind != "" && kind != "Config" {
		return nil, fmt.Errorf("it is not a kubeconfig: its kind is %.40q", kind)
	}
	return document, nil
}

// syntaxError keeps the line and the parser's own words, and drops whatever it quotes from the document.
func syntaxError(err error) error {
	message := strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: ")), " ")
	message = regexp.MustCompile("(invalid map key|invalid map|anchor|cannot decode|cannot unmarshal).*").
		ReplaceAllString(message, "$1 (quote a value that starts with *, &, ! or {)")
	return fmt.Errorf("it is not valid YAML: %s", message)
}

// tidyNode gives each scalar the type of its field, so that `name: 1` and `insecure-skip-tls-verify: "true"` work.
func tidyNode(node *yaml.Node, key string) error {
	switch {
	case key == "extension":
		// Its content belongs to a plugin.
	case node.Kind == yaml.MappingNode:
		dropRepeatedKeys(node)
		for i := 0; i < len(node.Content); i += 2 {
			if node.Content[i].Kind != yaml.ScalarNode {
				return fmt.Errorf("line %d: a key is not text (is a {{ template }} left in it?)", node.Line)
			}
			if err := tidyNode(node.Content[i+1], node.Content[i].Value); err != nil {
				return err
			}
		}
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			if err := tidyNode(item, ""); err != nil {
				return err
			}
		}
	case node.Kind == yaml.ScalarNode && node.Tag != "!!null":
		return tidyScalar(node, key)
	}
	return nil
}

func tidyScalar(node *yaml.Node, key string) error {
	node.Tag = "!!str"
	switch key {
	case "insecure-skip-tls-verify", "disable-compression", "provideClusterInfo", "colors":
		word := strings.ToLower(strings.TrimSpace(node.Value))
		isTrue := slices.Contains([]string{"true", "yes", "on", "y", "1"}, word)
		if !isTrue && !slices.Contains([]string{"false", "no", "off", "n", "0", ""}, word) {
			return fmt.Errorf("line %d: %s must be true or false", node.Line, key)
		}
		node.Tag, node.Style, node.Value = "!!bool", 0, fmt.Sprint(isTrue)
	case "certificate-authority-data", "client-certificate-data", "client-key-data":
		if strings.Contains(node.Value, "-----BEGIN") {
			node.Value = base64.StdEncoding.EncodeToString([]byte(node.Value))
			return nil
		}
		data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(node.Value), ""), "="))
		if err != nil || node.Value == "DATA+OMITTED" || node.Value == "REDACTED" {
			return fmt.Errorf("line %d: %s is not base64 of a PEM file (kubectl config view needs --raw to show it)",
				node.Line, key)
		}
		node.Value = base64.StdEncoding.EncodeToString(data)
	}
	return nil
}

// dropRepeatedKeys keeps the last value of a key, as kubectl and the Python client do.
func dropRepeatedKeys(node *yaml.Node) {
	last := make(map[string]int, len(node.Content)/2)
	for i := 0; i < len(node.Content); i += 2 {
		last[node.Content[i].Value] = i
	}
	kept := node.Content[:0]
	for i := 0; i < len(node.Content); i += 2 {
		if last[node.Content[i].Value] == i {
			kept = append(kept, node.Content[i], node.Content[i+1])
		}
	}
	node.Content = kept
}

func firstOfEachName(list any) any {
	entries, ok := list.([]any)
	if !ok {
		return list
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(entries, func(entry any) bool {
		fields, _ := entry.(map[string]any)
		name, _ := fields["name"].(string)
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}
