package console

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func played(t *testing.T, printed io.Reader, dialog ...Step) (*session, string, error) {
	t.Helper()
	script, err := Compile(dialog)
	require.NoError(t, err)
	var typed strings.Builder
	s := &session{console: struct {
		io.Reader
		io.Writer
	}{printed, &typed}}
	err = s.play(script, func(int) {})
	return s, typed.String(), err
}

func TestAPromptIsFoundHoweverItArrives(t *testing.T) {
	const printed = "Größe \x1b[1;31m[y/N]\x1b[0m? \r\nPick 1-3: "
	for _, reader := range []io.Reader{strings.NewReader(printed), iotest.OneByteReader(strings.NewReader(printed))} {
		_, typed, err := played(t, reader, Step{Expect: "Größe [y/N]?", Send: "y", Enter: true}, Step{Expect: `1-\d:`, Regex: true, Send: int64(2)})
		require.NoError(t, err)
		assert.Equal(t, "y\r2", typed)
	}
}

func TestAPromptAnswersOneStep(t *testing.T) {
	answer := Step{Expect: "Password:", Send: "x", Enter: true}
	s, typed, err := played(t, strings.NewReader("Password: \nSorry\n"), answer, answer)
	assert.ErrorIs(t, err, io.EOF)
	assert.Equal(t, "x\r", typed)
	assert.Equal(t, 1, s.done)
}

func TestALongBootTakesLittleMemory(t *testing.T) {
	for _, filler := range []string{"a line\n", "no end "} {
		s, _, err := played(t, strings.NewReader("GRUB"+strings.Repeat(filler, memory/2)+"login:"), Step{Expect: "GRUB"}, Step{Expect: "login:"})
		require.NoError(t, err)
		assert.LessOrEqual(t, len(s.heard), 2*memory)
	}
}

func TestCompileNamesTheFaultyStep(t *testing.T) {
	_, err := Compile([]Step{{Expect: "("}, {Expect: "(", Regex: true}})
	assert.ErrorContains(t, err, "step 2 of dialog: expect:")
	_, err = Compile([]Step{{Send: ""}})
	assert.ErrorContains(t, err, "step 1 of dialog needs")
	for _, respelt := range []any{true, 1.1, []any{"y"}} {
		_, err = Compile([]Step{{Send: respelt}})
		assert.ErrorContains(t, err, "put it in quotes")
	}
	_, err = Compile([]Step{{Expect: "#|$", Regex: true, Send: "secret"}})
	assert.ErrorContains(t, err, "would not wait")
}
