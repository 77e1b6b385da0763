//go:build linux

package processes

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"dfsctl/node/gateway/hadooptoken"
	"dfsctl/test/reliability/workload"
	"dfsctl/wire"
)

// hdfsClients reach the gateway through another project's library.
type hdfsClients struct {
	address string
	token   *hdfs.Token
	idle    chan hdfsClient
}

type hdfsClient struct {
	*hdfs.Client
	// cut ends its connections for good. The library's own Close races with its renewal of the token.
	cut context.CancelFunc
}

// endlessConn never gives io.EOF, which the library would pass on to a reader as the end of the file.
type endlessConn struct{ net.Conn }

func (c endlessConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (g *gateway) hdfs() workload.Protocol {
	file := filepath.Join(g.dir, "token")
	must(g.cluster.t, os.WriteFile(file, hadooptoken.HDFSFile(g.token, []string{g.hdfsAddress}), 0o600))
	token, err := hdfs.LoadDelegationTokenFile(file)
	must(g.cluster.t, err)
	h := &hdfsClients{g.hdfsAddress, token, make(chan hdfsClient, writers)}
	return workload.Protocol{Name: "hdfs://", Put: h.put, Open: h.open, Append: h.append}
}

func (h *hdfsClients) take() (c hdfsClient, err error) {
	select {
	case c = <-h.idle:
		return c, nil
	default:
	}
	life, cut := context.WithCancel(context.Background())
	dial := func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(life, network, address)
		if err == nil {
			context.AfterFunc(life, func() { _ = conn.Close() })
		}
		return conn, err
	}
	dialNameNode := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return endlessConn{conn}, nil
	}
	defer time.AfterFunc(callTimeout, cut).Stop()
	c.cut = cut
	if c.Client, err = hdfs.NewClient(hdfs.ClientOptions{Addresses: []string{h.address}, Token: h.token, NamenodeDialFunc: dialNameNode, DatanodeDialFunc: dial}); err != nil {
		cut()
	}
	return c, failsAs(wire.Unavailable, err)
}

// with lends a client to work. One that has failed is not used again, since it would shun the gateway for seconds.
func (h *hdfsClients) with(work func(*hdfs.Client) error) error {
	c, err := h.take()
	if err != nil {
		return err
	}
	timeout := time.AfterFunc(callTimeout, c.cut)
	if err = work(c.Client); timeout.Stop() && (err == nil || errors.Is(err, wire.NotFound)) {
		h.idle <- c
	} else {
		c.cut()
	}
	return err
}

func writeAndClose(file *hdfs.FileWriter, data []byte) error {
	_, err := file.Write(data)
	return errors.Join(err, file.Close())
}

func (h *hdfsClients) put(_ context.Context, path string, data []byte) error {
	return h.with(func(c *hdfs.Client) error {
		draft := draftOf(path)
		file, err := c.Create(draft)
		if err == nil {
			err = writeAndClose(file, data)
		}
		if err != nil {
			return failsAs(wire.Unavailable, err)
		}
		return failsAs(wire.NoAnswer, c.Rename(draft, path))
	})
}

func (h *hdfsClients) append(_ context.Context, path string, data []byte) error {
	return h.with(func(c *hdfs.Client) error {
		file, err := c.Append(path)
		if err != nil {
			return failsAs(wire.Unavailable, err)
		}
		return failsAs(wire.NoAnswer, writeAndClose(file, data))
	})
}

func (h *hdfsClients) open(_ context.Context, path string) (io.ReadCloser, int64, error) {
	var data []byte
	err := h.with(func(c *hdfs.Client) (err error) {
		if data, err = c.ReadFile(path); errors.Is(err, fs.ErrNotExist) {
			return failsAs(wire.NotFound, err)
		}
		return failsAs(wire.Unavailable, err)
	})
	return io.NopCloser(bytes.NewReader(data)), int64(len(data)), err
}
