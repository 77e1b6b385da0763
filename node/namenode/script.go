package namenode

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
)

// CheckScript says why a script cannot be run as it was saved. The system's own error for a
// first line that an editor has spoilt is that the file does not exist.
func CheckScript(name string) error {
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return fmt.Errorf("%s is not an executable file; see chmod +x", name)
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	first, _ := bufio.NewReader(io.LimitReader(file, 1024)).ReadString('\n') // a short file has its first line too
	for _, mark := range []string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"} {
		if strings.HasPrefix(first, mark) {
			return fmt.Errorf("%s:1: it starts with a byte-order mark; save it as UTF-8 without one", name)
		}
	}
	if strings.HasPrefix(first, "#!") && strings.Contains(first, "\r") {
		return fmt.Errorf("%s:1: its lines end in a carriage return; save it with Unix line ends", name)
	}
	return nil
}
