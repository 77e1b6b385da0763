package namenode

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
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

// scriptCommand ends a script's children with it, because what hangs is seldom the script itself.
func scriptCommand(ctx context.Context, name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, name, args...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	return command
}

// headWriter keeps the start of what it is given.
type headWriter []byte

func (h *headWriter) Write(p []byte) (int, error) {
	const most = 512
	*h = append(*h, p[:min(len(p), most-len(*h))]...)
	return len(p), nil
}
