package upload

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"
)

// Checksum is the digest that an image must have.
type Checksum struct {
	algorithm string
	digest    []byte
	hash      func() hash.Hash
}

// ParseChecksum reads "sha256:<hex>". The algorithm may be left out, since the length gives it away,
// and a file name may follow, as in the output of sha256sum.
func ParseChecksum(text string) (*Checksum, error) {
	name, digits, named := strings.Cut(strings.ToLower(text), ":")
	if !named {
		name, digits = "", name
	}
	name = strings.ReplaceAll(strings.TrimSpace(name), "-", "")
	if words := strings.Fields(digits); len(words) > 0 {
		digits = words[0]
	}
	digest, err := hex.DecodeString(digits)
	for _, known := range []Checksum{
		{algorithm: "md5", hash: md5.New}, {algorithm: "sha1", hash: sha1.New},
		{algorithm: "sha224", hash: sha256.New224}, {algorithm: "sha256", hash: sha256.New},
		{algorithm: "sha384", hash: sha512.New384}, {algorithm: "sha512", hash: sha512.New},
	} {
		size := known.hash().Size()
		switch fits := err == nil && len(digest) == size; {
		case fits && (name == "" || name == known.algorithm):
			known.digest = digest
			return &known, nil
		case name == known.algorithm:
			return nil, fmt.Errorf("checksum must have %d hexadecimal digits after %s:", 2*size, name)
		}
	}
	return nil, errors.New("checksum must be <algorithm>:<hexadecimal digest>, with one of md5, sha1, sha224, sha256, sha384, sha512")
}

// Verify reads the whole image.
func (c *Checksum) Verify(ctx context.Context, image *Image, progress func(line string)) error {
	const chunk = 1 << 20
	digest, buffer := c.hash(), make([]byte, chunk)
	reader := image.reader(func(percent int64) {
		progress(fmt.Sprintf("%s: verified %d%% of %s", image.Path, percent, image.describeSize()))
	})
	for ctx.Err() == nil {
		count, err := reader.Read(buffer)
		digest.Write(buffer[:count])
		switch {
		case err == nil:
		case !errors.Is(err, io.EOF):
			return fmt.Errorf("cannot verify the checksum: %w", err)
		case bytes.Equal(digest.Sum(nil), c.digest):
			return nil
		default:
			return fmt.Errorf("%s has the checksum %s:%x, not %s:%x, so nothing was sent", image.Path, c.algorithm, digest.Sum(nil), c.algorithm, c.digest)
		}
	}
	return fmt.Errorf("interrupted while verifying the checksum of %s", image.Path)
}
