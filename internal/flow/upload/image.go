package upload

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
)

// headerSize is how much CDI reads to tell an image's format. It refuses anything shorter.
const headerSize = 512

// Image is an open disk image.
type Image struct {
	Path string
	Size int64
	file *os.File
}

// OpenImage opens a file or a block device, and refuses what is surely no disk. CDI would not: it takes
// whatever it does not recognise for a raw disk, the error page of a failed download included.
func OpenImage(path string) (*Image, error) {
	image := &Image{Path: path}
	if err := image.open(); err != nil {
		image.Close()
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			err = failure.Err // the wrapper only repeats the path
		}
		return nil, fmt.Errorf("cannot upload %s: %w", path, err)
	}
	return image, nil
}

func (i *Image) open() error {
	// Opening a named pipe would block, so the kind of file is checked first.
	info, err := os.Stat(i.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && strings.Contains(i.Path, "://"):
		return errors.New("path must be a file; kubevirt_pvc imports a URL, with cdi_source")
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("there is no such file on the host where the task runs")
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("it is a directory")
	case !info.Mode().IsRegular() && info.Mode().Type() != fs.ModeDevice:
		return errors.New("it is neither a file nor a block device, so it could not be read again for a retry")
	}
	if i.file, err = os.Open(i.Path); err != nil {
		return err
	}
	if i.Size, err = i.file.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	header := make([]byte, min(i.Size, headerSize))
	if _, err := i.file.ReadAt(header, 0); err != nil {
		return err
	}
	return checkHeader(header)
}

func checkHeader(header []byte) error {
	const failedDownload = ", not a disk image; did its download fail?"
	text := bytes.TrimSpace(bytes.TrimPrefix(header, []byte("\uFEFF")))
	kind := http.DetectContentType(text)
	switch {
	case len(header) == 0:
		return errors.New("it is empty")
	case strings.HasPrefix(kind, "text/html"):
		return errors.New("it is an HTML page" + failedDownload)
	case strings.HasPrefix(kind, "text/xml"):
		return errors.New("it is an XML document" + failedDownload)
	case strings.HasPrefix(kind, "text/plain") && bytes.HasPrefix(text, []byte("<")):
		return errors.New("it is an HTML or XML document" + failedDownload)
	case bytes.HasPrefix(header, []byte("version https://git-lfs")):
		return errors.New("it is a Git LFS pointer, not a disk image; run git lfs pull")
	case len(header) < headerSize:
		return fmt.Errorf("it has only %d bytes, and CDI takes nothing under %d", len(header), headerSize)
	}
	return nil
}

// Close releases the file.
func (i *Image) Close() {
	_ = i.file.Close() // it was only read
}

// reader reads the image from its start, and tells each new whole percentage.
func (i *Image) reader(report func(percent int64)) *imageReader {
	return &imageReader{image: i, report: report, percent: -1}
}

type imageReader struct {
	image           *Image
	report          func(percent int64)
	offset, percent int64
}

// readError is a fault of the file, which no retry mends.
type readError struct{ error }

func (r *imageReader) Read(buffer []byte) (int, error) {
	left := r.image.Size - r.offset
	if left == 0 {
		return 0, io.EOF
	}
	count, err := r.image.file.ReadAt(buffer[:min(int64(len(buffer)), left)], r.offset)
	r.offset += int64(count)
	if percent := r.offset * 100 / r.image.Size; percent != r.percent {
		r.percent = percent
		r.report(percent)
	}
	switch {
	case errors.Is(err, io.EOF):
		return count, readError{fmt.Errorf("%s shrank while it was being read", r.image.Path)}
	case err != nil:
		return count, readError{err}
	}
	return count, nil
}

// describeSize words the image's size for people.
func (i *Image) describeSize() string {
	size, units := float64(i.Size)/1024, []string{"KiB", "MiB", "GiB", "TiB"}
	for size >= 1024 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.1f %s", size, units[0])
}
