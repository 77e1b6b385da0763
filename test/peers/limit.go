//go:build ignore

// Limit measures what the machine allows: a bare three-hop pipeline on loopback in which every hop
// checksums each 1 MiB packet, forwards it and writes it, and syncs at the end; then one checksummed
// read of the first copy. It has no NameNode, acknowledgements or recovery.
//
//	go run limit.go [-tls] [-direct] [-mib 1024] [-rounds 3]
package main

import (
	"bufio"
	"crypto/rand"
	"crypto/tls"
	"flag"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

const packet = 1 << 20

var (
	encrypted  = flag.Bool("tls", false, "encrypt every hop")
	direct     = flag.Bool("direct", false, "write with O_DIRECT")
	mib        = flag.Int("mib", 1024, "size of the file")
	rounds     = flag.Int("rounds", 3, "how many times")
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func main() {
	flag.Parse()
	dir := must(os.MkdirTemp("", "limit"))
	defer os.RemoveAll(dir)
	for range *rounds {
		report("write", func() { write(dir) })
		report("first-read", func() { read(filepath.Join(dir, "0")) })
		report("read", func() { read(filepath.Join(dir, "0")) })
	}
}

func write(dir string) {
	var hops sync.WaitGroup
	var next net.Conn
	for i := range 3 {
		downstream := next
		sender, receiver := link()
		next = sender
		hops.Go(func() { store(receiver, downstream, filepath.Join(dir, fmt.Sprint(i))) })
	}
	buf := aligned()
	rand.Read(buf)
	for range *mib {
		checksum(buf)
		must(next.Write(buf))
	}
	hops.Wait()
}

func store(from, downstream net.Conn, name string) {
	flags := os.O_CREATE | os.O_WRONLY | os.O_TRUNC
	if *direct {
		flags |= syscall.O_DIRECT
	}
	file := must(os.OpenFile(name, flags, 0o600))
	defer file.Close()
	buf := aligned()
	for range *mib {
		must(io.ReadFull(from, buf))
		checksum(buf)
		if downstream != nil {
			must(downstream.Write(buf))
		}
		must(file.Write(buf))
	}
	must(0, file.Sync())
}

func read(name string) {
	file := must(os.Open(name))
	defer file.Close()
	sender, receiver := link()
	go func() {
		if *encrypted {
			must(io.CopyBuffer(sender, struct{ io.Reader }{file}, aligned()))
		} else {
			must(io.Copy(sender, file))
		}
	}()
	buf := aligned()
	for range *mib {
		must(io.ReadFull(receiver, buf))
		checksum(buf)
	}
}

func checksum(buf []byte) {
	for ; len(buf) > 0; buf = buf[4096:] {
		crc32.Checksum(buf[:4096], castagnoli)
	}
}

// throwaway lends its test certificate, and a client configuration that trusts it.
var throwaway = httptest.NewTLSServer(nil)

func link() (sender, receiver net.Conn) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	sender = must(net.Dial("tcp", listener.Addr().String()))
	receiver = must(listener.Accept())
	if !*encrypted {
		return sender, receiver
	}
	trust := throwaway.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	trust.ServerName = "127.0.0.1"
	under := &gathered{Conn: sender, in: bufio.NewReader(sender)}
	server := tls.Server(&gathered{Conn: receiver, in: bufio.NewReaderSize(receiver, packet/4)}, throwaway.TLS)
	client := tls.Client(under, trust)
	go server.Handshake()
	must(0, client.Handshake())
	under.out = bufio.NewWriterSize(sender, packet/4)
	return flushing{client, under.out}, server
}

// gathered sits under TLS, so that many 16 KiB records share one system call.
type gathered struct {
	net.Conn
	in  *bufio.Reader
	out *bufio.Writer
}

func (g *gathered) Read(p []byte) (int, error) { return g.in.Read(p) }

func (g *gathered) Write(p []byte) (int, error) {
	if g.out == nil {
		return g.Conn.Write(p)
	}
	return g.out.Write(p)
}

type flushing struct {
	net.Conn
	out *bufio.Writer
}

func (f flushing) Write(p []byte) (int, error) { return must(f.Conn.Write(p)), f.out.Flush() }

func aligned() []byte {
	return must(syscall.Mmap(-1, 0, packet, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE))
}

func report(name string, work func()) {
	start := time.Now()
	work()
	fmt.Printf("%s %.0f MiB/s\n", name, float64(*mib)/time.Since(start).Seconds())
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
