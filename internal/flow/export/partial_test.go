package export

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAPartialFileHoldsWhatWasAppendedAcrossKills(t *testing.T) {
	dest := filepath.Join(t.TempDir(), "disk.img")
	rapid.Check(t, func(t *rapid.T) {
		open := func() *partial {
			p, err := openPartial(dest)
			require.NoError(t, err)
			require.NoError(t, p.resume("v1", true))
			return p
		}
		p, want := open(), []byte{}
		for range rapid.IntRange(0, 6).Draw(t, "runs") {
			run := bytes.Repeat([]byte{rapid.ByteRange(0, 1).Draw(t, "byte")}, rapid.IntRange(0, 3*blockSize).Draw(t, "length"))
			want = append(want, run...)
			require.NoError(t, p.append(run))
		}
		require.NoError(t, p.checkpoint())
		require.NoError(t, p.append([]byte("lost in the kill")))
		require.NoError(t, p.Close())

		p = open()
		defer p.Close()
		require.NoError(t, p.append(make([]byte, 100)))
		_, err := p.commit()
		require.NoError(t, err)
		got, err := os.ReadFile(dest)
		require.NoError(t, err)
		assert.Equal(t, append(want, make([]byte, 100)...), got)
	})
}

func TestAPartialFileOfOtherBytesIsNotResumed(t *testing.T) {
	p, err := openPartial(filepath.Join(t.TempDir(), "disk.img"))
	require.NoError(t, err)
	defer p.Close()
	require.NoError(t, p.resume("v1", true))
	require.NoError(t, p.append([]byte("old")))
	require.NoError(t, p.checkpoint())
	require.NoError(t, p.resume("v2", true))
	assert.Zero(t, p.size)
	assert.NoFileExists(t, p.marker)
}
