package kernel

import (
	"fmt"
	"hash/fnv"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"dfsctl/node/mount"
)

// readStatus returns the fields of a thread's status, or none if it cannot be seen.
func readStatus(thread uint32) map[string]string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
	fields := map[string]string{}
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(line, ":")
		fields[key] = strings.TrimSpace(value)
	}
	return fields
}

// hasSignal reports whether one of the signals waits for a thread. Linux turns each that will end a process into SIGKILL.
func hasSignal(thread uint32, signals []syscall.Signal) bool {
	status := readStatus(thread)
	own, _ := strconv.ParseUint(status["SigPnd"], 16, 64)
	shared, _ := strconv.ParseUint(status["ShdPnd"], 16, 64)
	for _, signal := range signals {
		if (own|shared)&(1<<(signal-1)) != 0 {
			return true
		}
	}
	return false
}

// processes names the callers for the trash. It remembers them for a moment, since rm makes thousands of calls.
type processes struct {
	mu    sync.Mutex
	known map[uint32]mount.Caller
	since time.Time
}

func (p *processes) of(from fuse.Caller) mount.Caller {
	p.mu.Lock()
	if time.Since(p.since) > time.Second {
		p.known, p.since = map[uint32]mount.Caller{}, time.Now()
	}
	caller, known := p.known[from.Pid]
	p.mu.Unlock()
	if !known {
		caller = identify(from.Pid)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.known[from.Pid] = caller
	}
	caller.UID = from.Uid
	return caller
}

// identify leaves out a process's arguments, which may hold secrets. A caller that cannot be seen gets no number.
func identify(thread uint32) mount.Caller {
	pid := readStatus(thread)["Tgid"]
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	opening, closing := strings.IndexByte(string(stat), '('), strings.LastIndexByte(string(stat), ')')
	const startTime = 19 // counted from the field after the name; it tells apart processes that have had the same ID
	fields := strings.Fields(string(stat[closing+1:]))
	if err != nil || opening < 0 || closing < opening || len(fields) <= startTime {
		return mount.Caller{}
	}
	number := fnv.New64a()
	fmt.Fprint(number, pid, " ", fields[startTime])
	host, _ := os.Hostname()
	return mount.Caller{Process: number.Sum64() >> 11, Command: fmt.Sprintf("%s (process %s on %s)", stat[opening+1:closing], pid, host)}
}
