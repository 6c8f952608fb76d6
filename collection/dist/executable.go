package main

import (
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"slices"
)

// executable is a build of the collection's program for one platform.
type executable struct {
	path, os, arch string
}

// place is where plugins/plugin_utils/executable.py looks for it.
func (e executable) place() string {
	// The sanity tests would take a file under bin/ for Python.
	return "libexec/" + e.os + "_" + e.arch + "/virtgo_kubevirt"
}

// inspect reads the platform from the file itself, and refuses one that needs a system library.
func inspect(path string) (executable, error) {
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return executable{}, err
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	if settings["CGO_ENABLED"] != "0" || needsLoader(path) {
		return executable{}, fmt.Errorf("%s is not statically linked: build it with CGO_ENABLED=0", path)
	}
	return executable{path: path, os: settings["GOOS"], arch: settings["GOARCH"]}, nil
}

func needsLoader(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false // Not ELF: on macOS every program uses the system's loader.
	}
	defer file.Close()
	return slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}
