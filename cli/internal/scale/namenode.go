package scale

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"dfsctl/node/disk"
	"dfsctl/node/namenode"
	"dfsctl/wire"
)

// nameNode is the real one, in a process of its own so that its memory and time can be told apart.
type nameNode struct {
	dir, address, http string
	process            *exec.Cmd
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", anyLoopbackPort)
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func formatNameNode(dir string, authority wire.Authority) (n *nameNode, err error) {
	n = &nameNode{dir: dir}
	for _, address := range []*string{&n.address, &n.http} {
		if *address, err = freeAddress(); err != nil {
			return nil, err
		}
	}
	pem, err := authority.Issue(wire.Identity{Name: "nn1", Role: wire.RoleNameNode}, time.Now())
	if err != nil {
		return nil, err
	}
	settings := fmt.Sprintf("name = 'nn1'\ncredentials = '.'\ndir = 'data'\nprofiling = true\nnamenodes = [%q]\nlisten = %[1]q\nhttp = %q\n", n.address, n.http)
	for name, content := range map[string][]byte{
		wire.AuthorityFile: pem.Authority, wire.CertificateFile: pem.Certificate, wire.KeyFile: pem.Key, "node.toml": []byte(settings),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return nil, err
		}
	}
	policy := wire.DefaultPolicy()
	policy.DeadAfter = policy.LateAfter // so that a rack's death need not be waited for
	_, err = namenode.Format(disk.OS{}, filepath.Join(dir, "data"), "nn1", n.address, policy)
	return n, err
}

func (n *nameNode) start(ctx context.Context) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(filepath.Join(n.dir, "node.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	n.process = exec.CommandContext(ctx, program, "namenode", "--config", filepath.Join(n.dir, "node.toml"))
	n.process.Stderr = log
	return n.process.Start()
}

func (n *nameNode) kill() {
	if n.process != nil && n.process.Process != nil {
		_ = n.process.Process.Kill() // it may have ended
		_ = n.process.Wait()
	}
}

var heapInUse = regexp.MustCompile(`(?m)^# HeapAlloc = (\d+)$`)

// liveBytes is the heap after a collection.
func (n *nameNode) liveBytes(ctx context.Context) (float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+n.http+"/debug/pprof/heap?gc=1&debug=1", nil)
	if err != nil {
		return 0, err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	profile, err := io.ReadAll(reply.Body)
	match := heapInUse.FindSubmatch(profile)
	if err != nil || match == nil {
		return 0, wire.Failed.Errorf("the NameNode gave no heap profile: %s, %v", reply.Status, err)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}

// usage returns the process's resident bytes and its processor time so far.
func (n *nameNode) usage() (resident float64, busy time.Duration, err error) {
	// The fields of /proc/PID/stat, counted from the one after the program's name.
	const userTicks, systemTicks, residentPages, tick = 11, 12, 21, 10 * time.Millisecond
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", n.process.Process.Pid))
	if err != nil {
		return 0, 0, err
	}
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	field := func(i int) float64 {
		value, _ := strconv.ParseFloat(fields[i], 64) // the kernel writes numbers
		return value
	}
	return field(residentPages) * float64(os.Getpagesize()), time.Duration(field(userTicks)+field(systemTicks)) * tick, nil
}
