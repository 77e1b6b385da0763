package upgrade

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"dfsctl/wire/client"
	"dfsctl/wire/wait"
)

// fileSizes are taken in turn: a packed replica, a block of its own, and two blocks.
var fileSizes = []int{3000, 200_000, 50, 1<<20 + 5000}

// store is one way of reaching the cluster. Its files have blocks of 1 MiB.
type store interface {
	put(path string, data []byte) error
	get(path string) ([]byte, error)
}

type viaLibrary struct{ *cluster }

func (l viaLibrary) put(path string, data []byte) error {
	_, err := l.dfs.Put(l.ctx, path, bytes.NewReader(data), client.CreateOptions{BlockSize: 1 << 20})
	return err
}

func (l viaLibrary) get(path string) ([]byte, error) {
	return fs.ReadFile(l.dfs.FS(l.ctx, "/"), path[1:])
}

func (b *binary) put(path string, data []byte) error {
	_, err := b.pipe(data, "put --block-size 1M -", path)
	return err
}

func (b *binary) get(path string) ([]byte, error) {
	output, err := b.pipe(nil, "cat --no-glob", path)
	return []byte(output), err
}

// viaGateway is WebHDFS with a token.
type viaGateway struct {
	*cluster
	bearer string
}

func (g viaGateway) put(path string, data []byte) error {
	reply, err := g.call(http.MethodPut, g.urlOf(path, "op=CREATE&blocksize=1048576&noredirect=true"), nil)
	if err != nil {
		return err
	}
	var secondStep struct{ Location string }
	if err = json.Unmarshal(reply, &secondStep); err == nil {
		_, err = g.call(http.MethodPut, secondStep.Location, data)
	}
	return err
}

func (g viaGateway) get(path string) ([]byte, error) {
	return g.call(http.MethodGet, g.urlOf(path, "op=OPEN"), nil)
}

func (g viaGateway) urlOf(path, query string) string {
	return g.gatewayURL + (&url.URL{Path: "/webhdfs/v1" + path, RawQuery: query}).String()
}

// refusal is an error that the gateway has answered with.
type refusal struct{ error }

var direct = &http.Client{Timeout: timeout, Transport: &http.Transport{DisableKeepAlives: true}}

func (g viaGateway) call(method, target string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(g.ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+g.bearer)
	reply, err := direct.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode >= http.StatusMultipleChoices {
		err = refusal{fmt.Errorf("%s %s: %s: %s", method, target, reply.Status, data)}
	}
	return data, err
}

// traffic is the clients that work throughout. None of their calls may fail, and the test repeats none.
type traffic struct {
	*cluster
	workers []*worker
	working sync.WaitGroup
	// active ends with stop, or when a worker fails. A round that has begun is finished either way.
	active context.Context
	end    context.CancelCauseFunc
	// gatewayUp is held while the gateway is in use. One that restarts is out of service, as behind a load balancer.
	gatewayUp sync.Mutex
	openFiles []*openFile
}

type worker struct {
	name   string
	rounds atomic.Int64
}

func (c *cluster) startTraffic() *traffic {
	tr := &traffic{cluster: c}
	tr.active, tr.end = context.WithCancelCause(c.ctx)
	c.t.Cleanup(func() {
		tr.end(nil)
		tr.working.Wait()
	})
	c.old.run("mkdir /traffic")
	c.old.run("chown etl /traffic")
	tr.spawn("the library", func(round int) error { return c.writeAndRead(viaLibrary{c}, "/traffic/library", round) })
	tr.spawn("0.1's commands", func(round int) error { return c.writeAndRead(c.old, "/traffic/commands", round) })
	tr.spawn("WebHDFS", func(round int) error {
		tr.gatewayUp.Lock()
		defer tr.gatewayUp.Unlock()
		return c.writeAndRead(viaGateway{c, c.token}, "/traffic/webhdfs", round)
	})
	tr.openFiles = []*openFile{c.openWithLibrary("/open/library"), c.openWithOldCommand("/open/command")}
	for _, file := range tr.openFiles {
		tr.spawn("the writer of "+file.path, func(int) error { return file.grow() })
	}
	tr.awaitRound()
	return tr
}

func (tr *traffic) spawn(name string, work func(round int) error) {
	const pause = 100 * time.Millisecond // leaves the nodes most of the CPU
	w := &worker{name: name}
	tr.workers = append(tr.workers, w)
	tr.working.Go(func() {
		for ; wait.Sleep(tr.active, pause); w.rounds.Add(1) {
			if err := work(int(w.rounds.Load())); err != nil && tr.ctx.Err() == nil {
				tr.t.Errorf("%s: %v", name, err)
				tr.end(errors.New("a client has failed"))
			}
		}
	})
}

// writeAndRead adds a file, and reads some that anybody wrote.
func (c *cluster) writeAndRead(via store, prefix string, round int) error {
	path, data := fmt.Sprint(prefix, round), randomBytes(fileSizes[round%len(fileSizes)])
	if err := via.put(path, data); err != nil {
		return err
	}
	c.files.add(path, data)
	for _, path := range append(c.files.pick(), path) {
		data, err := via.get(path)
		if err == nil {
			err = c.files.check(path, data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// awaitRound returns when every client has begun and finished a round.
func (tr *traffic) awaitRound() {
	tr.t.Helper()
	var goals []int64
	for _, w := range tr.workers {
		goals = append(goals, w.rounds.Load()+2)
	}
	for i, w := range tr.workers {
		tr.await(func() error {
			if must(tr.t, context.Cause(tr.active)); w.rounds.Load() < goals[i] {
				return fmt.Errorf("%s makes no progress", w.name)
			}
			return nil
		})
	}
}

func (tr *traffic) withoutGateway(work func()) {
	tr.gatewayUp.Lock()
	defer tr.gatewayUp.Unlock()
	work()
}

// finish lets the clients end their rounds, and closes the open files.
func (tr *traffic) finish() {
	tr.t.Helper()
	tr.awaitRound()
	tr.end(nil)
	tr.working.Wait()
	for _, file := range tr.openFiles {
		must(tr.t, file.close())
		tr.files.add(file.path, file.written)
	}
	for _, w := range tr.workers {
		tr.t.Logf("%s did %d rounds", w.name, w.rounds.Load())
	}
}

// openFile has one writer from the first version to the last.
type openFile struct {
	*cluster
	path    string
	written []byte
	// write returns how many bytes of the file readers must see by now.
	write func(data []byte) (visible int, err error)
	close func() error
}

func (c *cluster) openWithLibrary(path string) *openFile {
	w, err := c.dfs.Create(c.ctx, path, client.CreateOptions{BlockSize: 1 << 20})
	must(c.t, err)
	file := &openFile{cluster: c, path: path, close: w.Close}
	file.write = func(data []byte) (int, error) {
		_, err := w.Write(data)
		return len(file.written), errors.Join(err, w.Sync())
	}
	return file
}

// openWithOldCommand keeps one `append` of 0.1 running. It syncs when it likes, so readers need only see some start of the file.
func (c *cluster) openWithOldCommand(path string) *openFile {
	must(c.t, c.old.put(path, nil))
	var stderr strings.Builder
	cmd := c.old.command(c.ctx, "append -", path)
	cmd.Stderr = &stderr
	stdin, err := cmd.StdinPipe()
	must(c.t, err)
	must(c.t, cmd.Start())
	closeFile := sync.OnceValue(func() error {
		if err := errors.Join(stdin.Close(), cmd.Wait()); err != nil {
			return fmt.Errorf("0.1's append: %w: %s", err, &stderr)
		}
		return nil
	})
	c.t.Cleanup(func() { _ = closeFile() }) // finish has judged it, or the test has failed already
	return &openFile{cluster: c, path: path, close: closeFile, write: func(data []byte) (int, error) {
		if _, err := stdin.Write(data); err != nil {
			return 0, errors.Join(err, closeFile())
		}
		return 0, nil
	}}
}

// grow adds to the file, and reads all of it.
func (f *openFile) grow() error {
	data := randomBytes(3001)
	f.written = append(f.written, data...)
	visible, err := f.write(data)
	if err != nil {
		return err
	}
	got, err := viaLibrary{f.cluster}.get(f.path)
	if err == nil && (len(got) < visible || !bytes.HasPrefix(f.written, got)) {
		err = fmt.Errorf("the %d bytes read are wrong, after %d were written and %d synced", len(got), len(f.written), visible)
	}
	return err
}
