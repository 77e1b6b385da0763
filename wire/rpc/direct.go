package rpc

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"dfsctl/wire"
	"dfsctl/wire/descriptors"
)

const ticketLife = 10 * time.Second

// maxTickets bounds the descriptors that wait for their readers, and the readers that have yet to show a ticket.
func maxTickets() int { return min(256, descriptors.Share(32)) }

type ticket [16]byte

// DirectServer hands open files to readers on the same host, each against a ticket that works once.
type DirectServer struct {
	listener *net.UnixListener
	serving  sync.WaitGroup
	closing  context.Context
	close    context.CancelFunc

	mu     sync.Mutex
	offers map[ticket]offer
}

type offer struct {
	file   *os.File
	expiry *time.Timer
}

// ListenDirect starts a server on a new Unix socket. Anyone may connect: the ticket is the proof.
func ListenDirect() (*DirectServer, error) {
	name := "dfsctl-" + rand.Text()[:16]
	path := "@" + name // in the abstract namespace, where a crash leaves nothing behind
	if runtime.GOOS != "linux" {
		path = filepath.Join(os.TempDir(), name)
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: path})
	if err != nil {
		return nil, err
	}
	s := &DirectServer{listener: listener, offers: map[ticket]offer{}}
	s.closing, s.close = context.WithCancel(context.Background())
	s.serving.Go(s.accept)
	return s, nil
}

// Offer takes over file, which must be read-only, and returns the reply with which a reader fetches it.
// The reply is empty if too many offers are waiting.
func (s *DirectServer) Offer(file *os.File) wire.OpenDirectReply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.offers) == maxTickets() || s.closing.Err() != nil {
		_ = file.Close()
		return wire.OpenDirectReply{}
	}
	var t ticket
	_, _ = rand.Read(t[:]) // never fails
	s.offers[t] = offer{file, time.AfterFunc(ticketLife, func() {
		if file := s.redeem(t); file != nil {
			_ = file.Close()
		}
	})}
	return wire.OpenDirectReply{Socket: s.listener.Addr().String(), Ticket: t[:]}
}

// Close stops the server and withdraws its offers.
func (s *DirectServer) Close() {
	s.close()
	_ = s.listener.Close()
	s.serving.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.offers {
		o.expiry.Stop()
		_ = o.file.Close()
	}
	clear(s.offers)
}

func (s *DirectServer) redeem(t ticket) *os.File {
	s.mu.Lock()
	defer s.mu.Unlock()
	o, ok := s.offers[t]
	if ok {
		delete(s.offers, t)
		o.expiry.Stop()
	}
	return o.file
}

func (s *DirectServer) accept() {
	waiting := newHandshakes(maxTickets())
	for {
		conn, err := s.listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of descriptors, most likely, which passes
			descriptors.GiveWay(err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		end := waiting.begin(&bufferedSocket{Conn: conn})
		s.serving.Go(func() {
			defer end()
			s.hand(conn)
		})
	}
}

// hand reports no error: a reader that gets nothing falls back on ReadBlock.
func (s *DirectServer) hand(conn *net.UnixConn) {
	defer conn.Close()
	defer context.AfterFunc(s.closing, func() { _ = conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(ticketLife))
	var t ticket
	if _, err := io.ReadFull(conn, t[:]); err != nil {
		return
	}
	if file := s.redeem(t); file != nil {
		defer file.Close()
		_, _, _ = conn.WriteMsgUnix([]byte{0}, unix.UnixRights(int(file.Fd())), nil)
	}
}

// FetchDirect trades a reply's ticket for the block's file. The reader must verify what it reads from it,
// and use ReadBlock after any error.
func FetchDirect(ctx context.Context, r wire.OpenDirectReply) (*os.File, error) {
	if r.Socket == "" {
		return nil, wire.Unavailable.Errorf("the replica is not offered for direct reading")
	}
	ctx, cancel := context.WithTimeout(ctx, ticketLife)
	defer cancel()
	file, err := fetchDescriptor(ctx, r)
	if err != nil {
		return nil, wire.Unavailable.Errorf("cannot open the replica directly: %v", err)
	}
	return file, nil
}

func fetchDescriptor(ctx context.Context, r wire.OpenDirectReply) (*os.File, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", r.Socket)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if _, err := conn.Write(r.Ticket); err != nil {
		return nil, err
	}
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := conn.(*net.UnixConn).ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, fmt.Errorf("the ticket was not honoured: %w", err)
	}
	if messages, err := unix.ParseSocketControlMessage(control[:n]); err == nil && len(messages) == 1 {
		if rights, err := unix.ParseUnixRights(&messages[0]); err == nil && len(rights) == 1 {
			return os.NewFile(uintptr(rights[0]), "replica"), nil
		}
	}
	return nil, errors.New("no descriptor came")
}
