//go:build linux

package processes

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"dfsctl/test/fuse"
	"dfsctl/test/reliability/workload"
	"dfsctl/wire"
)

// mount is a process on the clients' host. Only shell commands use it: a file that the test had open would be
// flushed by each child that it starts, and a call of its own could not be given up.
type mount struct {
	*node
	point string
}

// newMount returns nil if there is no FUSE.
func (c *cluster) newMount() *mount {
	if err := fuse.Probe(c.t.TempDir()); err != nil {
		c.t.Logf("No client uses a mount: %v", err)
		return nil
	}
	m := &mount{&node{host: c.network.clients, cluster: c, name: "mount", dir: filepath.Join(c.dir, "mount")}, filepath.Join(c.dir, "mnt")}
	m.args = []string{"mount", m.point, "--spool", m.dir, "--timeout", patience.String(), "--config", filepath.Join(c.dir, "admin", "client.toml")}
	must(c.t, os.Mkdir(m.dir, 0o700))
	must(c.t, os.Mkdir(m.point, 0o700))
	c.t.Cleanup(func() {
		kill(m.node)
		fuse.Detach(m.point)
	})
	return m
}

func (m *mount) protocol() workload.Protocol {
	return workload.Protocol{Name: "the mount", Put: m.put, Open: m.open, Append: m.append, Edit: m.edit}
}

// run runs a program in the mount's root, so that it cannot meet the bare folder of a mount that is being replaced.
func (m *mount) run(ctx context.Context, input []byte, otherwise wire.Kind, args ...string) ([]byte, error) {
	const absent = "there is no mount"
	cmd := m.command(append([]string{"sh", "-c", `cd "$0" && test -d workload || { echo ` + absent + ` >&2; exit 1; }; exec "$@"`, m.point}, args...)...)
	var output, said bytes.Buffer
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append(os.Environ(), "LC_ALL=C"), bytes.NewReader(input), &output, &said
	if err := cmd.Start(); err != nil {
		return nil, failsAs(wire.Invalid, err)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })
	err := cmd.Wait()
	switch {
	case err == nil:
		return output.Bytes(), nil
	case strings.Contains(said.String(), absent):
		otherwise = wire.Unavailable
	case strings.Contains(said.String(), "No such file or directory"):
		otherwise = wire.NotFound
	}
	return nil, otherwise.Errorf("%v: %s", err, &said)
}

// write hands data to the kernel in one call, and syncs it.
func (m *mount) write(ctx context.Context, path string, data []byte, otherwise wire.Kind, operands ...string) error {
	_, err := m.run(ctx, data, otherwise, append([]string{"dd", "of=." + path, "bs=2M", "iflag=fullblock", "conv=fsync", "status=none"}, operands...)...)
	return err
}

func (m *mount) put(ctx context.Context, path string, data []byte) error {
	draft := draftOf(path)
	err := m.write(ctx, draft, data, wire.Unavailable)
	if err == nil {
		_, err = m.run(ctx, nil, wire.NoAnswer, "mv", "-fT", "."+draft, "."+path)
	}
	return err
}

func (m *mount) append(ctx context.Context, path string, data []byte) error {
	return m.write(ctx, path, data, wire.NoAnswer, "conv=nocreat,notrunc", "oflag=append")
}

func (m *mount) edit(ctx context.Context, path string, offset int64, data []byte) error {
	return m.write(ctx, path, data, wire.NoAnswer, "conv=nocreat,notrunc", "oflag=seek_bytes", fmt.Sprint("seek=", offset))
}

func (m *mount) open(ctx context.Context, path string) (io.ReadCloser, int64, error) {
	data, err := m.run(ctx, nil, wire.Unavailable, "cat", "."+path)
	return io.NopCloser(bytes.NewReader(data)), int64(len(data)), err
}
