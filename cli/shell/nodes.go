package shell

import (
	"errors"
	"strings"

	"dfsctl/wire"
)

// NodeList parses a flag that takes nodes' names, with commas between them or repeated. Give it to FlagSet.Func.
func NodeList(names *[]wire.NodeName) func(string) error {
	return func(text string) error {
		for name := range strings.SplitSeq(text, ",") {
			if name = strings.TrimSpace(name); name == "" {
				return errors.New("a name is empty; is a variable unset?")
			}
			*names = append(*names, wire.NodeName(name))
		}
		return nil
	}
}
