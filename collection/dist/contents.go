package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// contents maps each path in the collection to the file that it is copied from.
type contents map[string]string

// The allow-list. Nothing else in a checkout, such as a kubeconfig, can reach a tarball, apart from
// the executables, the source files that they are compiled from, and their licences.
var (
	allowedFiles   = []string{"CHANGELOG.md", "LICENSE", "README.md", "execution-environment.yml", "galaxy.yml", "go.mod", "go.sum"}
	allowedFolders = map[string][]string{
		"docs":     {".md", ".svg", ".yml"},
		"examples": {".j2", ".md", ".yaml", ".yml"},
		"meta":     {".yml"},
		"plugins":  {".py", ".sh", ".yml"},
	}
)

func allowed(name string) bool {
	if strings.Contains(name, "/.") {
		return false
	}
	folder, _, _ := strings.Cut(name, "/")
	return slices.Contains(allowedFiles, name) || slices.Contains(allowedFolders[folder], path.Ext(name))
}

// allowedIn lists the regular files of a checkout that the allow-list names.
func allowedIn(checkout fs.FS) (contents, error) {
	files := contents{}
	err := fs.WalkDir(checkout, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && !strings.Contains(name, "/") && allowedFolders[name] == nil:
			return fs.SkipDir
		case entry.Type().IsRegular() && allowed(name):
			files[name] = name
		}
		return nil
	})
	return files, err
}

func collect(scratch string, executables []executable) (contents, error) {
	files, err := allowedIn(os.DirFS("."))
	if err != nil {
		return nil, err
	}
	if err := files.addSanityIgnores(scratch); err != nil {
		return nil, err
	}
	for _, executable := range executables {
		files[executable.place()] = executable.path
		packages, err := packagesOf(executable)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(files.addSource(packages), files.addLicences(packages)); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// goPackage is what `go list` tells of a package.
type goPackage struct {
	Dir, Root                           string
	GoFiles, IgnoredGoFiles, EmbedFiles []string
	Module                              *goModule // Nil in the standard library.
}

type goModule struct {
	Path, Dir string
	Main      bool
}

func packagesOf(e executable) ([]goPackage, error) {
	list := exec.Command("go", "list", "-deps", "-json=Dir,Root,GoFiles,IgnoredGoFiles,EmbedFiles,Module", "./collection/cmd/virtgo_kubevirt")
	list.Env = append(os.Environ(), "GOOS="+e.os, "GOARCH="+e.arch, "CGO_ENABLED=0")
	list.Stderr = os.Stderr
	output, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("listing the executable's packages: %w", err)
	}
	var packages []goPackage
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var next goPackage
		if err := decoder.Decode(&next); err != nil {
			return nil, err
		}
		packages = append(packages, next)
	}
	return packages, nil
}

// addSource adds what a build for any platform needs, other platforms' files included.
func (c contents) addSource(packages []goPackage) error {
	for _, pkg := range packages {
		if pkg.Module == nil || !pkg.Module.Main {
			continue
		}
		for _, file := range slices.Concat(pkg.GoFiles, pkg.IgnoredGoFiles, pkg.EmbedFiles) {
			name, err := filepath.Rel(pkg.Module.Dir, filepath.Join(pkg.Dir, file))
			if err != nil {
				return err
			}
			if !strings.HasSuffix(name, "_test.go") {
				c[name] = name
			}
		}
	}
	return nil
}
