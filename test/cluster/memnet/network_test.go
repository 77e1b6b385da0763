package memnet

import (
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// connected runs a test with a connection that a has made to b.
func connected(t *testing.T, test func(t *testing.T, n *Network, a, b net.Conn)) {
	synctest.Test(t, func(t *testing.T) {
		n := New(rand.New(rand.NewPCG(1, 1)), time.Millisecond)
		listener := n.Listen("b")
		a, err := n.Dialer("a")(t.Context(), Address("b"))
		if err != nil {
			t.Fatal(err)
		}
		b, _ := listener.Accept()
		test(t, n, a, b)
	})
}

// wantRead reads for a minute, or until the connection ends.
func wantRead(t *testing.T, c net.Conn, want string, wantErr error) {
	t.Helper()
	_ = c.SetReadDeadline(time.Now().Add(time.Minute))
	if got, err := io.ReadAll(c); string(got) != want || !errors.Is(err, wantErr) {
		t.Fatalf("got %q and %v, want %q and %v", got, err, want, wantErr)
	}
}

func TestHeldBytesArriveLateAndInOrderEvenAfterTheirSendersDeath(t *testing.T) {
	connected(t, func(t *testing.T, n *Network, a, b net.Conn) {
		mend := n.Break(Fault{From: "a", To: "b", Hold: true, Delay: time.Second})
		for _, text := range []string{"1", "2", "3", "4"} {
			_, _ = io.WriteString(a, text)
		}
		_, _ = io.WriteString(b, "back")
		wantRead(t, a, "back", os.ErrDeadlineExceeded)
		n.SetDown("a", true)
		_, _ = io.WriteString(a, "too late")
		wantRead(t, b, "", os.ErrDeadlineExceeded)
		mend()
		wantRead(t, b, "1234", nil)
	})
}

func TestRefusalResetsConnectionsAndLosesWhatIsOnItsWay(t *testing.T) {
	connected(t, func(t *testing.T, n *Network, a, b net.Conn) {
		_, _ = io.WriteString(b, "answer")
		n.Break(Fault{From: "a", Refuse: true})
		wantRead(t, a, "", syscall.ECONNRESET)
		if _, err := n.Dialer("a")(t.Context(), Address("b")); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Fatalf("got %v", err)
		}
	})
}
