package library

import (
	"context"
	"log/slog"
	"net"
	"testing"
	"time"

	"dfsctl/test/cluster"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/rpc"
)

// standIn starts a server with a node's name and role, which knows only the call for a member's status. It returns the address.
func standIn(t *testing.T, authority wire.Authority, issued time.Time, who wire.Identity, revoked ...wire.Revocation) string {
	files, err := authority.Issue(who, issued)
	check(t, err)
	credentials, err := files.Parse()
	check(t, err)
	credentials.Revoke(revoked)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	server := rpc.NewServer(credentials, slog.New(slog.DiscardHandler))
	rpc.Handle(server, wire.GetMemberStatus, func(context.Context, *rpc.Call, *wire.Empty) (wire.MemberStatus, error) {
		return wire.MemberStatus{State: wire.MemberStandby}, nil
	})
	ended := make(chan error)
	go func() { ended <- server.Serve(t.Context(), listener) }()
	t.Cleanup(func() { check(t, <-ended) })
	return listener.Addr().String()
}

func TestOneNameNodesRefusalMeansTryTheNext(t *testing.T) {
	c, _ := start(t, cluster.Options{DataNodes: 1})
	foreign, err := wire.NewAuthority(time.Now())
	check(t, err)
	now, nn2 := time.Now(), wire.Identity{Name: "nn2", Role: wire.RoleNameNode}
	expired := standIn(t, c.Authority, now.AddDate(-3, 0, 0), nn2)
	stranger := standIn(t, foreign, now, nn2)
	refusing := standIn(t, c.Authority, now, nn2, wire.Revocation{Name: "admin", Through: wire.SerialAt(now.Add(time.Hour))})
	older := standIn(t, c.Authority, now, nn2)
	const down = "down"
	dial := func(ctx context.Context, address string) (net.Conn, error) {
		if address == down {
			return nil, net.ErrClosed
		}
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	for name, test := range map[string]struct {
		addresses []string
		want      wire.Kind
	}{
		"an expired certificate":       {[]string{expired, c.NameNode.Address}, ""},
		"another cluster":              {[]string{stranger, c.NameNode.Address}, ""},
		"a refusal":                    {[]string{refusing, c.NameNode.Address}, ""},
		"a standby without the call":   {[]string{older, c.NameNode.Address}, ""},
		"all refuse":                   {[]string{expired, stranger, refusing}, wire.Unauthenticated},
		"one refuses, and one is down": {[]string{down, refusing}, wire.Unauthenticated},
		"the sound one may come back":  {[]string{expired, down}, wire.Unavailable},
	} {
		patience := time.Minute
		if test.want == wire.Unavailable {
			patience = 300 * time.Millisecond
		}
		u := newUser(t, c, timeout(patience), func(config *client.Config) { config.NameNodes, config.Dial = test.addresses, dial })
		began := time.Now()
		if _, err := u.Stat(u.ctx, "/"); wire.KindOf(err) != test.want || time.Since(began) > 20*time.Second {
			t.Errorf("%s: after %v, got %v, want %q", name, time.Since(began), err, string(test.want))
		}
	}
}

func TestOneDataNodesExpiredCertificateMeansTryTheNext(t *testing.T) {
	c, u := start(t, cluster.Options{})
	small, large := random(100), random(3*mib)
	u.put("/before", large)
	for _, node := range c.DataNodes {
		expired := standIn(t, c.Authority, time.Now().AddDate(-3, 0, 0), wire.Identity{Name: string(node.Name), Role: wire.RoleDataNode})
		u := newUser(t, c, func(config *client.Config) {
			config.Dial = func(ctx context.Context, address string) (net.Conn, error) {
				if address == node.Address {
					address = expired
				}
				return new(net.Dialer).DialContext(ctx, "tcp", address)
			}
		})
		u.wantContent("/before", large)
		for path, data := range map[string][]byte{"/small-" + string(node.Name): small, "/large-" + string(node.Name): large} {
			u.put(path, data)
			u.wantContent(path, data)
		}
	}
}
