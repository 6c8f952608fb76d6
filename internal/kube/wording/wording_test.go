package wording

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/wordingtest"
)

func TestEveryPhraseIsInARecordedAnswer(t *testing.T) {
	wordingtest.Recorded(t, "kubernetes.go", "testdata/kubernetes.txt")
}

func TestAPhraseAboutOneName(t *testing.T) {
	assert.True(t, NotFound.About("web").In(`serviceaccounts "web" not found`))
	assert.False(t, NotFound.About("web").In(`serviceaccounts "web2" not found`))
}
