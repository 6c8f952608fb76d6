// Package inventory is the Go side of the inventory plugin: it fetches a snapshot of the
// cluster, or opens a cached one, and decides each host's name, groups and variables.
package inventory

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/virtclient"
)

// request comes from plugins/inventory/kubevirt.py.
type request struct {
	// Config is the inventory file.
	Config map[string]any `option:"config,required"`
	// Connections holds the ansible_connection of hosts from earlier sources, by name.
	Connections map[string]any `option:"connections"`
	// SnapshotFile holds the cached snapshot, if any, and takes a new one. A snapshot can outgrow the arguments' limit.
	SnapshotFile string `option:"snapshot_file"`
}

type reply struct {
	Inventory
	// Fetched tells that the cluster was asked.
	Fetched bool `json:"fetched"`
}

// Module lets the plugin call the executable as a task does. Playbooks cannot name it.
func Module() ansible.Module {
	return ansible.Define(ansible.Spec{Name: "_inventory", ReadOnly: true}, func(ctx context.Context, outer *ansible.Runner, asked *request, result *reply) error {
		// Secrets are masked in messages alone: a password that is also part of a host's name must not rename it.
		runner := &ansible.Runner{}
		err := run(ctx, runner, asked, result)
		for _, warning := range runner.Warnings() {
			outer.Warn(runner.Scrub(warning))
		}
		if err != nil {
			return errors.New(runner.Scrub(err.Error()))
		}
		return nil
	})
}

func run(ctx context.Context, runner *ansible.Runner, asked *request, result *reply) error {
	c, err := readConfig(runner, asked.Config)
	if err != nil {
		return err
	}
	var s *snapshot
	if asked.SnapshotFile != "" {
		stored, err := os.ReadFile(asked.SnapshotFile)
		if err != nil {
			return fmt.Errorf("cannot read the cached inventory: %w", err)
		}
		s = openSnapshot(stored, c.query())
	}
	if result.Fetched = s == nil; result.Fetched {
		if s, err = refresh(ctx, runner, c, asked.SnapshotFile); err != nil {
			return err
		}
	}
	for _, warning := range s.Warnings {
		runner.Warn(warning)
	}
	connections := map[string]string{}
	for host, connection := range asked.Connections {
		connections[host] = fmt.Sprint(connection)
	}
	result.Inventory = build(s, c, connections, runner.Warn)
	return nil
}

func refresh(ctx context.Context, runner *ansible.Runner, c *settings, file string) (*snapshot, error) {
	client, err := virtclient.Connect(runner, c.Connection)
	if err != nil {
		return nil, err
	}
	s, err := fetch(ctx, client, c)
	if err != nil || file == "" {
		return s, err
	}
	for i, warning := range s.Warnings {
		s.Warnings[i] = runner.Scrub(warning)
	}
	stored, err := json.Marshal(s)
	if err == nil {
		err = os.WriteFile(file, stored, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot cache the inventory: %w", err)
	}
	return s, nil
}
