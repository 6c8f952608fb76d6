package export

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"

	"virtgo.kubevirt/internal/guard"
)

const (
	// blockSize is the least run of zeros that becomes a hole.
	blockSize = 4 << 10
	// checkpointEvery is the most that a killed task has to fetch again, if the disk keeps up. It also keeps the last sync short.
	checkpointEvery = 32 << 20
)

// partial is a download under way: a hidden, locked, sparse file beside dest. A second file,
// the marker, says what it is part of, and how much of it is safely on the disk.
type partial struct {
	*os.File
	dest, marker string
	// version names the bytes that are being downloaded, and size is how many have come.
	version string
	size    int64
	// syncing runs one checkpoint at a time, of which the last started at the size checkpointed.
	syncing      errgroup.Group
	checkpointed int64
	zeros        [blockSize]byte
}

func openPartial(dest string) (*partial, error) {
	stem := filepath.Join(filepath.Dir(dest), "."+filepath.Base(dest))
	file, err := os.OpenFile(stem+".part", os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("dest: the folder %s does not exist", filepath.Dir(dest))
	} else if err != nil {
		return nil, fmt.Errorf("cannot write beside %s: %w", dest, err)
	}
	// A file system without locks is no reason to fail. Whoever held the lock may have renamed the file since it was opened.
	held := errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
	opened, _ := file.Stat()
	if named, _ := os.Lstat(file.Name()); held || !os.SameFile(opened, named) {
		file.Close()
		return nil, fmt.Errorf("another task is downloading into %s", dest)
	}
	p := &partial{File: file, dest: dest, marker: stem + ".from"}
	p.syncing.SetLimit(1)
	marked, _ := os.ReadFile(p.marker) // Without it there is nothing to resume.
	if _, err := fmt.Sscanf(string(marked), "%s %d\n", &p.version, &p.size); err != nil || p.size > opened.Size() || p.size < 0 {
		p.version, p.size = "", 0
	}
	return p, nil
}

// resume keeps what has come, if that is allowed and it is of this version.
func (p *partial) resume(version string, allowed bool) error {
	if allowed && version == p.version {
		// What lies beyond the marker would show through the holes.
		return cmp.Or(p.syncing.Wait(), p.Truncate(p.size))
	}
	err := p.restart()
	p.version = version
	return err
}

func (p *partial) restart() error {
	err := p.syncing.Wait()
	p.size, p.checkpointed = 0, 0
	if removal := os.Remove(p.marker); !errors.Is(removal, os.ErrNotExist) {
		err = cmp.Or(err, removal)
	}
	return cmp.Or(err, p.Truncate(0))
}

// append writes all but the blocks of zeros.
func (p *partial) append(data []byte) error {
	for start := 0; start < len(data); {
		end, hole := start, false
		for end < len(data) && !hole {
			block := data[end:min(end+blockSize, len(data))]
			if hole = bytes.Equal(block, p.zeros[:len(block)]); !hole {
				end += len(block)
			}
		}
		if _, err := p.WriteAt(data[start:end], p.size+int64(start)); err != nil {
			return err
		}
		start = end + blockSize
	}
	p.size += int64(len(data))
	if p.size-p.checkpointed < checkpointEvery {
		return nil
	}
	version, size := p.version, p.size
	p.checkpointed = size
	err := p.Truncate(size)
	p.syncing.TryGo(guard.Panics(func() error { return p.mark(version, size) }))
	return err
}

func (p *partial) mark(version string, size int64) error {
	if err := p.Sync(); err != nil {
		return err
	}
	marker, err := os.OpenFile(p.marker, os.O_WRONLY|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	// One write of a fixed length, so that a kill leaves the old line or the new one.
	_, err = fmt.Fprintf(marker, "%s %020d\n", version, size)
	return errors.Join(err, marker.Close())
}

// checkpoint lets a later task resume from here.
func (p *partial) checkpoint() error {
	if err := cmp.Or(p.syncing.Wait(), p.Truncate(p.size)); err != nil {
		return err
	}
	return p.mark(p.version, p.size)
}

// commit puts the whole file in place, unless dest has the same bytes.
func (p *partial) commit() (replaced bool, err error) {
	if err := cmp.Or(p.syncing.Wait(), p.Truncate(p.size)); err != nil {
		return false, err
	}
	if old, err := os.Stat(p.dest); err == nil {
		if old.Size() == p.size && p.equals(p.dest) {
			p.discard()
			return false, nil
		}
		_ = p.Chmod(old.Mode().Perm()) // Some file systems have no modes.
	}
	if err := p.Sync(); err != nil {
		return false, err
	}
	_ = os.Remove(p.marker) // A small download has none.
	return true, os.Rename(p.Name(), p.dest)
}

func (p *partial) equals(path string) bool {
	other, err := os.Open(path)
	if err != nil {
		return false
	}
	defer other.Close()
	ours, theirs := make([]byte, chunkSize), make([]byte, chunkSize)
	for offset := int64(0); offset < p.size; offset += chunkSize {
		length := min(chunkSize, p.size-offset)
		_, ourErr := p.ReadAt(ours[:length], offset)
		_, theirErr := io.ReadFull(other, theirs[:length])
		if ourErr != nil || theirErr != nil || !bytes.Equal(ours[:length], theirs[:length]) {
			return false
		}
	}
	return true
}

// discard removes both files. The task already has its outcome, so a failure to do so is not reported.
func (p *partial) discard() {
	_ = p.syncing.Wait()
	_ = os.Remove(p.marker)
	_ = os.Remove(p.Name())
}
