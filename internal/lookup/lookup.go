// Package lookup is the Go side of the lookup plugin resource.
package lookup

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/manifest"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/textfile"
	"virtgo.kubevirt/internal/virt/schema"
)

// request comes from plugins/lookup/resource.py, which documents the options.
type request struct {
	ClusterInfo   string `option:"cluster_info" choices:"version,api_groups"`
	APIVersion    string `option:"api_version" default:"v1"`
	Kind          string `option:"kind"`
	Name          string `option:"resource_name,keep_blank"`
	Namespace     string `option:"namespace"`
	LabelSelector string `option:"label_selector"`
	FieldSelector string `option:"field_selector"`
	Definition    any    `option:"resource_definition"`
	Src           string `option:"src"`

	Connection config.Options `option:",group"`
}

type reply struct {
	Found []any `json:"found"`
}

// Module lets the plugin call the executable as a task does. Playbooks cannot name it.
func Module() ansible.Module {
	return ansible.Define(ansible.Spec{Name: "_lookup", ReadOnly: true}, func(ctx context.Context, outer *ansible.Runner, asked *request, result *reply) error {
		if outer.Given("resource_name") && ansible.IsBlank(asked.Name) {
			return errors.New("resource_name is empty; leave it out to get every object")
		}
		t, err := task.Open(outer, task.Options{Connection: asked.Connection})
		if err != nil {
			return err
		}
		if asked.ClusterInfo != "" {
			found, err := clusterInfo(ctx, t.Client, asked.ClusterInfo)
			result.Found = []any{found}
			return err
		}
		objects, err := find(ctx, t.Client, asked)
		result.Found = make([]any, len(objects))
		for i, o := range objects {
			result.Found[i] = o
		}
		return err
	})
}

func clusterInfo(ctx context.Context, api *client.Client, what string) (any, error) {
	if what == "version" {
		version, err := api.ReadJSON(ctx, client.Call{Step: "read the cluster's version"}, "/version")
		return map[string]any{"kubernetes": version}, err
	}
	list, err := api.ReadJSON(ctx, client.Call{Step: "list the API groups"}, "/apis")
	names := []string{}
	for _, group := range list.Items("groups") {
		names = append(names, group.String("name"))
	}
	return names, err
}

func find(ctx context.Context, api *client.Client, asked *request) ([]object.Object, error) {
	given, err := asked.manifest()
	if err != nil {
		return nil, err
	}
	kind := cmp.Or(given.Kind(), asked.Kind)
	if kind == "" {
		return nil, errors.New("there is no kind; give kind, resource_definition or src")
	}
	resource, err := api.Discover(ctx, cmp.Or(given.String("apiVersion"), asked.APIVersion), kind)
	if err != nil {
		return nil, err
	}
	query := resource.Named(cmp.Or(given.Namespace(), asked.Namespace), cmp.Or(given.Name(), asked.Name)).Query()
	query.LabelSelector, query.FieldSelector = asked.LabelSelector, asked.FieldSelector
	return api.Find(ctx, query)
}

// manifest returns the first object of resource_definition or src, or nil.
func (r *request) manifest() (object.Object, error) {
	option, definition := "resource_definition", r.Definition
	if definition == nil {
		if r.Src == "" {
			return nil, nil //nolint:nilnil // a nil Object is a missing one
		}
		content, err := textfile.Read(textfile.ExpandPath(r.Src))
		if err != nil {
			return nil, fmt.Errorf("cannot read src: %w", err)
		}
		option, definition = "src", string(content)
	}
	objects, err := manifest.Objects(definition)
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read %s: %w", option, err)
	case len(objects) == 0:
		return nil, fmt.Errorf("%s has no object", option)
	}
	// A name such as 2024 is read as a number, and would otherwise count as none.
	var typer schema.Typer
	first := object.Object(objects[0])
	for _, key := range []string{"name", "namespace"} {
		first.Set(typer.Value("metadata."+key, schema.VirtualMachine, "metadata.name", first.Get("metadata", key)), "metadata", key)
	}
	return first, typer.Err()
}
