package serial

import (
	"strings"
	"unicode"

	"virtgo.kubevirt/internal/kube/redact"
)

const (
	// telling is the length of a piece of an input that gives too much away.
	telling = 6
	// shortInput is the length below which an input is hidden only as a word of its own. Hiding each y would leave nothing to read.
	shortInput = 4
)

// HideEchoes masks the inputs in clean text. A terminal wraps and redraws what it echoes, and the
// text may end in the middle of an echo, so white space is ignored and pieces count.
func HideEchoes(text string, inputs []string) string {
	letters := []rune(text)
	var dense []rune
	var positions []int
	for i, letter := range letters {
		if !unicode.IsSpace(letter) {
			dense, positions = append(dense, letter), append(positions, i)
		}
	}
	hidden := make([]bool, len(letters))
	hide := func(start, length int) {
		for i := positions[start]; i <= positions[start+length-1]; i++ {
			hidden[i] = true
		}
	}
	inWord := func(i int) bool {
		return i >= 0 && i < len(letters) && (unicode.IsLetter(letters[i]) || unicode.IsDigit(letters[i]))
	}
	for line := range strings.FieldsFuncSeq(strings.Join(inputs, "\n"), func(r rune) bool { return r == '\n' || r == '\r' }) {
		input := []rune(strings.Join(strings.Fields(Clean(line)), ""))
		size, pieces := min(len(input), telling), map[string]bool{}
		for i := 0; size > 0 && i+size <= len(input); i++ {
			pieces[string(input[i:i+size])] = true
		}
		for i := 0; size > 0 && i+size <= len(dense); i++ {
			if pieces[string(dense[i:i+size])] && (size >= shortInput || !inWord(positions[i]-1) && !inWord(positions[i+size-1]+1)) {
				hide(i, size)
			}
		}
		for length := min(size-1, len(dense)); length > 0; length-- {
			if start := len(dense) - length; string(dense[start:]) == string(input[:length]) && !inWord(positions[start]-1) {
				hide(start, length)
			}
		}
	}

	var shown strings.Builder
	for i, letter := range letters {
		if !hidden[i] {
			shown.WriteRune(letter)
		} else if i == 0 || !hidden[i-1] {
			shown.WriteString(redact.PartMask)
		}
	}
	return shown.String()
}
