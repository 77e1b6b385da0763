package query

import (
	"errors"
	"slices"
	"strings"
)

// Placeholder stands for the path in a Command.
const Placeholder = "{}"

// Command is what an -exec runs.
type Command struct {
	// Words are the program and its arguments.
	Words []string
	// Batched says that the last word stands for many paths.
	Batched bool
}

func hasPlaceholder(word string) bool { return strings.Contains(word, Placeholder) }

// parseCommand reads the words that follow -exec.
func parseCommand(words []string) (*Command, error) {
	last := len(words) - 1
	if last < 0 || words[last] != ";" && (words[last] != "+" || last == 0 || words[last-1] != Placeholder) {
		return nil, errors.New(`-exec needs a command that ends in \; or in {} +`)
	}
	c := &Command{words[:last], words[last] == "+"}
	switch {
	case len(c.Words) == 0 || c.Words[0] == "" || hasPlaceholder(c.Words[0]):
		return nil, errors.New("-exec needs the name of a program first")
	case c.Batched && slices.ContainsFunc(c.Words[:last-1], hasPlaceholder):
		return nil, errors.New("-exec with + takes one {}, just before the +")
	}
	return c, nil
}

// For returns the words to run for paths, of which there is one unless c is batched.
func (c *Command) For(paths ...string) []string {
	if c.Batched {
		return slices.Concat(c.Words[:len(c.Words)-1], paths)
	}
	words := make([]string, len(c.Words))
	for i, word := range c.Words {
		words[i] = strings.ReplaceAll(word, Placeholder, paths[0])
	}
	return words
}
