package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"
)

func install(collectionsPath, scratch string, executables []executable) error {
	files, err := collect(scratch, executables)
	if err != nil {
		return err
	}
	return files.mirror(filepath.Join(collectionsPath, "ansible_collections", "virtgo", "kubevirt"))
}

// modules gives the executable each name that the collection routes, by which it knows its job.
func modules(folder, _ string, executables []executable) error {
	text, err := os.ReadFile("meta/runtime.yml")
	if err != nil {
		return err
	}
	var runtime struct {
		Routing struct{ Modules map[string]any } `json:"plugin_routing"`
	}
	if err := yaml.Unmarshal(text, &runtime); err != nil {
		return fmt.Errorf("meta/runtime.yml: %w", err)
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	// Hard links share one copy, and unlike symbolic ones each can be moved away alone.
	original := filepath.Join(folder, ".original")
	if err := update(original, executables[0].path, 0o755); err != nil {
		return err
	}
	for name := range runtime.Routing.Modules {
		module := filepath.Join(folder, name)
		if err := errors.Join(os.RemoveAll(module), os.Link(original, module)); err != nil {
			return err
		}
	}
	return os.Remove(original)
}

// mirror makes the folder hold these files and no others. A playbook may be running from it meanwhile.
func (c contents) mirror(folder string) error {
	for name, source := range c {
		if err := update(filepath.Join(folder, name), source, modeOf(name)); err != nil {
			return err
		}
	}
	return fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || c[name] != "" {
			return err
		}
		return os.Remove(filepath.Join(folder, name))
	})
}

func modeOf(name string) fs.FileMode {
	if strings.HasPrefix(name, "libexec/") {
		return 0o755
	}
	return 0o644
}

func update(target, source string, mode fs.FileMode) error {
	wanted, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	if present, err := os.ReadFile(target); err == nil && bytes.Equal(present, wanted) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	unfinished := target + ".unfinished"
	if err := errors.Join(os.WriteFile(unfinished, wanted, mode), os.Chmod(unfinished, mode)); err != nil {
		return err
	}
	return os.Rename(unfinished, target)
}
