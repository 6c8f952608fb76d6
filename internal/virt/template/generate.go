package template

import (
	"crypto/rand"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	digits       = "0123456789"
	alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" + digits
	symbols      = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
	longestRun   = 255
)

// generate makes a value from an expression, in which each [set]{n} stands for n random characters of the set.
func generate(generator, expression string) (value string, err error) {
	if generator != "expression" {
		return "", fmt.Errorf("the generator %q is unknown", generator)
	}
	run := regexp.MustCompile(`\[([a-zA-Z0-9\\-]+)\]\{(\w+)\}`)
	value = run.ReplaceAllStringFunc(expression, func(text string) string {
		match := run.FindStringSubmatch(text)
		length, _ := strconv.Atoi(match[2])
		set := characters(match[1])
		if len(set) == 0 || length < 1 || length > longestRun {
			err = fmt.Errorf("%s is not a set of characters with a length from 1 to %d", text, longestRun)
			return ""
		}
		picked := make([]byte, length)
		for i := range picked {
			at, _ := rand.Int(rand.Reader, big.NewInt(int64(len(set)))) // The system's source never fails.
			picked[i] = set[at.Int64()]
		}
		return string(picked)
	})
	return value, err
}

// characters spells out a set such as a-f\d, and returns none for one that is not valid.
func characters(set string) []byte {
	classes := map[string]string{`\w`: alphanumeric + "_", `\d`: digits, `\a`: alphanumeric, `\A`: symbols}
	var all []byte
	for set != "" {
		switch class := classes[set[:min(len(set), 2)]]; {
		case class != "":
			all, set = append(all, class...), set[2:]
		case len(set) >= 3 && set[1] == '-':
			from, to := strings.IndexByte(alphanumeric, set[0]), strings.IndexByte(alphanumeric, set[2])
			if from < 0 || to < from {
				return nil
			}
			all, set = append(all, alphanumeric[from:to+1]...), set[3:]
		case set[0] == '\\' || set[0] == '-':
			return nil
		default:
			all, set = append(all, set[0]), set[1:]
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
