package localcluster

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/internal/pidfile"
	"dfsctl/cli/internal/role"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/node/disk"
	"dfsctl/node/journal"
	"dfsctl/wire"
)

const (
	pidFile = "node.pid"
	logFile = "node.log"
	// maxLogBytes is the size beyond which a log is set aside when its node next starts.
	maxLogBytes = 16 << 20
	// stopGrace is how long a node has to stop cleanly. Killing it loses nothing.
	stopGrace = 10 * time.Second
)

// node is one member of a local cluster, running or not.
type node struct {
	name string
	role wire.Role
	dir  string
}

func (n node) file() string    { return filepath.Join(n.dir, authority.NodeFile) }
func (n node) pidFile() string { return filepath.Join(n.dir, pidFile) }
func (n node) logFile() string { return filepath.Join(n.dir, logFile) }

// isMember reports whether the node is in the NameNodes' group.
func (n node) isMember() bool { return wire.Members.Admits(wire.Identity{Role: n.role}) }

// isBlank reports whether a member has yet to be formatted, or to join.
func (n node) isBlank() bool {
	conf, err := n.conf()
	return err == nil && journal.IsBlank(disk.OS{}, conf.Dir)
}

func (n node) isRunning() bool {
	pid, _ := pidfile.Holder(n.pidFile())
	return pid != 0
}

func (n node) conf() (*settings.Settings, error) {
	conf, err := settings.Load(n.file(), nil)
	return conf, shell.Usage(err)
}

// stopNodes ends DataNodes before members, so that none logs the loss of its NameNode.
func stopNodes(ctx context.Context, nodes []node, grace time.Duration) error {
	for _, members := range []bool{false, true} {
		var stops errgroup.Group
		for _, n := range nodes {
			if n.isMember() == members {
				stops.Go(func() error { return pidfile.Stop(ctx, n.pidFile(), min(grace, stopGrace)) })
			}
		}
		if err := stops.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// health asks the process pid how it is. An answer from any other process is none.
func health(ctx context.Context, address string, pid int) (answers, ready bool) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+role.HealthPath, nil)
	if err != nil {
		return false, false
	}
	direct := http.Client{Timeout: time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	reply, err := direct.Do(request)
	if err != nil {
		return false, false
	}
	defer reply.Body.Close()
	var health role.Health
	answers = json.NewDecoder(io.LimitReader(reply.Body, 4096)).Decode(&health) == nil && health.PID == pid
	return answers, answers && health.Ready
}

// child is a node's process that this command started.
type child struct {
	node
	process  *os.Process
	logStart int64
	exited   chan struct{}
	ending   string // set before exited is closed
}

// spawn starts the node in a session of its own, with nothing of ours open, so that it outlives
// the terminal and keeps no pipeline waiting.
func (n node) spawn(tethered bool) (*child, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(n.logFile()); err == nil && info.Size() > maxLogBytes {
		if err := os.Rename(n.logFile(), n.logFile()+".old"); err != nil {
			return nil, err
		}
	}
	log, err := os.OpenFile(n.logFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	started := &child{node: n, exited: make(chan struct{})}
	if started.logStart, err = log.Seek(0, io.SeekEnd); err != nil {
		return nil, err
	}

	keepDescriptorsFromChildren()
	cmd := exec.Command(program, string(n.role), "--config", n.file(), "--set", "pid_file="+n.pidFile())
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/", log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if tethered {
		tether(cmd.SysProcAttr)
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	started.process = cmd.Process
	go func() {
		_ = cmd.Wait() // the state says more
		started.ending = "it ended with " + cmd.ProcessState.String()
		close(started.exited)
	}()
	return started, nil
}

// keepDescriptorsFromChildren covers those that we inherited. Go does it for those that it opens.
func keepDescriptorsFromChildren() {
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

// failure says why the process has ended, or is nil while it runs.
func (c *child) failure() error {
	select {
	case <-c.exited:
	default:
		return nil
	}
	log, _ := os.ReadFile(c.logFile())
	reason := cmp.Or(lastLogLine(string(log[min(c.logStart, int64(len(log))):]), c.role), c.ending)
	return wire.Failed.Errorf("%s did not start: %s (its log is %s)", c.name, reason, c.logFile())
}

// lastLogLine finds in a log the error with which a node ended, if it gave one.
func lastLogLine(log string, role wire.Role) string {
	for _, line := range slices.Backward(strings.Split(log, "\n")) {
		if reason, found := strings.CutPrefix(line, string(role)+": "); found {
			return reason
		}
		var record struct{ Msg, Error string }
		if json.Unmarshal([]byte(line), &record) == nil && record.Msg == "exiting" {
			return record.Error
		}
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			return line
		}
	}
	return ""
}
