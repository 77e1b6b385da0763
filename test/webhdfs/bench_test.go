package webhdfs

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"syscall"
	"testing"
	"time"

	"dfsctl/node/gateway"
	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
)

// way is one path to the cluster: the library, or a gateway.
type way struct {
	put  func(path string, data []byte)
	read func(path string, buffer []byte)
	stat func(path string)
}

func drain(b *testing.B, r io.ReadCloser, buffer []byte) {
	defer r.Close()
	for {
		if _, err := r.Read(buffer); err == io.EOF {
			return
		} else if err != nil {
			b.Fatal(err)
		}
	}
}

func native(b *testing.B, c cluster.Client) way {
	return way{
		put: func(path string, data []byte) {
			_, err := c.Put(b.Context(), path, bytes.NewReader(data), client.CreateOptions{SizeHint: int64(len(data))})
			check(b, err)
		},
		read: func(path string, buffer []byte) {
			file, err := c.Open(b.Context(), path)
			check(b, err)
			drain(b, file, buffer)
		},
		stat: func(path string) { _, err := c.Stat(b.Context(), path); check(b, err) },
	}
}

// through takes both steps of a transfer, as Hadoop does.
func through(b *testing.B, c *caller) way {
	return way{
		put: func(path string, data []byte) {
			c.upload("PUT "+path+"?op=CREATE&noredirect=true", nil, http.StatusOK)
			c.upload("PUT "+path+"?op=CREATE&data=true", data, http.StatusCreated)
		},
		read: func(path string, buffer []byte) {
			response := c.send(c.request("GET "+path+"?op=OPEN", nil))
			if drain(b, response.Body, buffer); response.StatusCode != http.StatusOK {
				b.Fatal(response.Status)
			}
		},
		stat: func(path string) { c.upload("GET "+path+"?op=GETFILESTATUS", nil, http.StatusOK) },
	}
}

// processorTime is that of the client, the gateway and the cluster together.
func processorTime(b *testing.B) int64 {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}

// BenchmarkGateway does the same work natively and through a gateway. Both fetch blocks over TLS,
// as from another host, and the HTTP client shares the processors with the whole cluster.
func BenchmarkGateway(b *testing.B) {
	options := cluster.Options{RealDisks: true, Policy: func(p *wire.Policy) { p.BlockSize = 128 * mib }}
	s := start(b, options, func(c *gateway.Config) { c.NoShortCircuit = true })
	direct := s.Client(func(c *client.Config) { c.Credentials, c.NoShortCircuit, c.Dial = s.Credentials(annHerself), true, nil })
	compare := func(name string, size int, work func(b *testing.B, w way)) {
		for _, scheme := range []string{"native", "http", "https"} {
			b.Run(name+"/"+scheme, func(b *testing.B) {
				w := native(b, direct)
				if scheme != "native" {
					w = through(b, s.bearer(scheme, time.Hour, "ann"))
				}
				b.SetBytes(int64(size))
				work(b, w) // which opens the connections
				before := processorTime(b)
				for b.Loop() {
					work(b, w)
				}
				b.ReportMetric(float64(processorTime(b)-before)/float64(b.N), "cpu-ns/op")
			})
		}
	}
	buffer, made := make([]byte, mib), 0
	for _, size := range []int{128 * mib, 4 << 10} {
		data, stored := random(size), fmt.Sprint("/ann/stored", size)
		s.put(stored, data)
		compare(fmt.Sprintf("write-%dKiB", size>>10), size, func(b *testing.B, w way) {
			made++
			path := fmt.Sprint("/ann/", made)
			if w.put(path, data); size > mib {
				b.StopTimer()
				_, err := direct.Delete(b.Context(), path, client.DeleteOptions{SkipTrash: true})
				check(b, err)
				b.StartTimer()
			}
		})
		compare(fmt.Sprintf("read-%dKiB", size>>10), size, func(_ *testing.B, w way) { w.read(stored, buffer) })
	}
	compare("stat", 0, func(_ *testing.B, w way) { w.stat("/ann") })
}
