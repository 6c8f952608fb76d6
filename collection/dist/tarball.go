package main

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// galaxyLimit is the size in bytes above which Ansible Galaxy refuses a collection.
const galaxyLimit = 20_000_000

func tarball(folder, scratch string, executables []executable) error {
	files, err := collect(scratch, executables)
	if err != nil {
		return err
	}
	if repository := os.Getenv("REPOSITORY"); repository != "" {
		files["galaxy.yml"] = filepath.Join(scratch, "galaxy.yml")
		if err := writeWithRepository(files["galaxy.yml"], repository); err != nil {
			return err
		}
	}
	return publish(files, scratch, folder)
}

// publish packs the files, checks the tarball, and puts it into folder.
func publish(files contents, scratch, folder string) error {
	packed, err := pack(files, scratch)
	if err != nil {
		return err
	}
	size, err := check(packed, files, galaxyLimit)
	if err != nil {
		return err
	}
	target := filepath.Join(folder, filepath.Base(packed))
	if err := update(target, packed, 0o644); err != nil {
		return err
	}
	fmt.Printf("Wrote %s (%.1f MB, %d files)\n", target, float64(size)/1e6, len(files))
	return nil
}

// writeWithRepository copies galaxy.yml and adds the key without which Galaxy's importer rejects a collection.
func writeWithRepository(target, repository string) error {
	if address, err := url.Parse(repository); err != nil || address.Host == "" || address.User != nil || !strings.HasPrefix(address.Scheme, "http") {
		return errors.New("REPOSITORY must be the public http or https URL of the source, without credentials")
	}
	metadata, err := os.ReadFile("galaxy.yml")
	if err != nil {
		return err
	}
	return os.WriteFile(target, fmt.Appendf(metadata, "repository: %q\n", repository), 0o644)
}

func pack(files contents, scratch string) (string, error) {
	stage := filepath.Join(scratch, "stage")
	if err := files.mirror(stage); err != nil {
		return "", err
	}
	build := exec.Command("ansible-galaxy", "collection", "build", "--output-path", scratch, stage)
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("ansible-galaxy collection build: %w\n%s", err, output)
	}
	packed, err := filepath.Glob(filepath.Join(scratch, "*.tar.gz"))
	if err != nil || len(packed) != 1 {
		return "", errors.Join(errors.New("ansible-galaxy wrote no tarball"), err)
	}
	return packed[0], nil
}

// check holds a tarball against the files meant for it, and returns its size.
func check(packed string, files contents, limit int64) (int64, error) {
	file, err := os.Open(packed)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	if info.Size() > limit {
		return 0, fmt.Errorf("the tarball has %d bytes and Galaxy takes %d: choose fewer PLATFORMS", info.Size(), limit)
	}
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return 0, err
	}
	return info.Size(), checkEntries(tar.NewReader(unzipped), files)
}

func checkEntries(archive *tar.Reader, files contents) error {
	// ansible-galaxy turns galaxy.yml into these two.
	awaited := contents{"MANIFEST.json": "galaxy.yml", "FILES.json": "galaxy.yml"}
	maps.Copy(awaited, files)
	delete(awaited, "galaxy.yml")

	var faults []error
	for {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		switch {
		case err != nil:
			return err
		case entry.Typeflag == tar.TypeDir:
		case awaited[entry.Name] == "":
			faults = append(faults, fmt.Errorf("%s is in the tarball but not on the allow-list", entry.Name))
		case entry.FileInfo().Mode() != modeOf(entry.Name):
			faults = append(faults, fmt.Errorf("%s has mode %s in the tarball, not %s", entry.Name, entry.FileInfo().Mode(), modeOf(entry.Name)))
		}
		delete(awaited, entry.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(awaited)) {
		faults = append(faults, fmt.Errorf("%s is missing from the tarball: does build_ignore in galaxy.yml match it?", name))
	}
	return errors.Join(faults...)
}
