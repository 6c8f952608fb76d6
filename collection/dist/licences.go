package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const goLicence = "licenses/go/LICENSE"

// addLicences adds the licences and notices of every package that is linked in, and Go's own.
func (c contents) addLicences(packages []goPackage) error {
	for _, pkg := range packages {
		switch {
		case pkg.Module == nil:
			if licence := filepath.Join(pkg.Root, "LICENSE"); c[goLicence] == "" && exists(licence) {
				c[goLicence] = licence
			}
		case !pkg.Module.Main:
			if err := c.addLicencesOf(pkg); err != nil {
				return err
			}
		}
	}
	if c[goLicence] == "" {
		// Distributions move Go's licence out of its root. Its x/ modules carry the same text.
		c[goLicence] = c["licenses/golang.org/x/net/LICENSE"]
	}
	if c[goLicence] == "" {
		return errors.New("found no licence for Go's standard library")
	}
	return nil
}

// addLicencesOf looks in each folder up to the module's root: code taken from elsewhere keeps its own.
func (c contents) addLicencesOf(pkg goPackage) error {
	found := false
	for folder := pkg.Dir; strings.HasPrefix(folder, pkg.Module.Dir); folder = filepath.Dir(folder) {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if entry.Type().IsRegular() && isLicence(entry.Name()) {
				found = true
				file := filepath.Join(folder, entry.Name())
				c["licenses/"+pkg.Module.Path+strings.TrimPrefix(file, pkg.Module.Dir)] = file
			}
		}
	}
	if !found {
		return fmt.Errorf("%s is linked in but has no licence file", pkg.Module.Path)
	}
	return nil
}

func isLicence(name string) bool {
	name = strings.ToUpper(name)
	return filepath.Ext(name) != ".GO" && slices.ContainsFunc(
		[]string{"LICENSE", "LICENCE", "COPYING", "NOTICE", "PATENTS"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
