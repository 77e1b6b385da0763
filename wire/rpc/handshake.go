package rpc

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"time"

	"dfsctl/wire"
)

// Version is the protocol version. It rises only for a change that an older peer cannot ignore.
const Version = 1

const handshakeTimeout = 10 * time.Second

// hello is the first frame after the TLS handshake.
type hello struct {
	Version    int `msgpack:"version"`
	wire.Build `msgpack:",inline"`
	// Stream asks for a connection that carries pipelines instead of calls.
	Stream bool `msgpack:"stream,omitempty"`
	// Blocks says that the connection is for block bytes, so that the server may drop TLS.
	Blocks bool `msgpack:"blocks,omitempty"`
	// Serial says that each call waits for the last one's reply, so that a DataNode need not hand it to a worker.
	Serial bool `msgpack:"serial,omitempty"`
	// For is how a gateway tells a NameNode on whose behalf it calls.
	For *wire.Proof `msgpack:"for,omitempty"`
	// User is how a gateway tells any node whose limits to charge. It grants nothing.
	User string `msgpack:"user,omitempty"`
}

// welcome answers hello. With Plain, all later frames travel outside TLS.
type welcome struct {
	Version    int `msgpack:"version"`
	wire.Build `msgpack:",inline"`
	Plain      bool        `msgpack:"plain,omitempty"`
	Error      *wire.Error `msgpack:"error,omitempty"`
}

// secure runs one end of the TLS handshake, and then exchange, within ctx. A client states the server's role.
func secure(ctx context.Context, c *wire.Credentials, socket *bufferedSocket, end func(net.Conn, *tls.Config) *tls.Conn, server wire.Role,
	exchange func(*Link) (hello, welcome, error),
) (*Link, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	link := &Link{socket: socket, credentials: c}
	stop := context.AfterFunc(ctx, link.Close)
	authority := c.Current().Authority
	err := link.greet(ctx, end(link.socket, c.TLSConfig(server)), exchange)
	if !stop() {
		err = ctx.Err()
	} else if err == nil && c.Current().Authority != authority { // it would pass for one that still needs the old authority
		err = errors.New("the authority changed during the handshake")
	}
	if err != nil {
		link.Close()
		return nil, err
	}
	return link, nil
}

func (l *Link) greet(ctx context.Context, conn *tls.Conn, exchange func(*Link) (hello, welcome, error)) (err error) {
	if err := conn.HandshakeContext(ctx); err != nil {
		return err
	}
	chains := conn.ConnectionState().VerifiedChains
	if l.Peer, err = wire.VerifiedIdentity(chains); err != nil {
		return err
	}
	l.peerExpires = chains[0][0].NotAfter
	l.carry(conn, conn)
	asked, answer, err := exchange(l)
	l.socket.greeted = true
	switch {
	case err != nil:
		return err
	case answer.Error != nil:
		return answer.Error
	case asked.Blocks && answer.Plain:
		l.carry(l.socket, l.socket.Conn)
	case asked.Blocks:
		l.socket.ahead = newReadAhead(l.socket.Conn)
	}
	return nil
}

// UntrustedError says that a server's own certificate is bad, which tells nothing about ours.
type UntrustedError struct {
	Err *wire.Error
	// Expired is when the certificate expired, if that is its fault.
	Expired time.Time
}

func (e UntrustedError) Error() string { return e.Err.Error() }
func (e UntrustedError) Unwrap() error { return e.Err }

func untrusted(endpoint wire.Endpoint, err error) UntrustedError {
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		if invalid.Cert.IsCA {
			return UntrustedError{Err: authorityOutOfDate(endpoint, invalid.Cert)}
		}
		from, until := invalid.Cert.NotBefore, invalid.Cert.NotAfter
		if time.Now().Before(from) {
			return UntrustedError{Err: wire.Unauthenticated.Errorf("the certificate of %v is not valid before %s; check the clocks", endpoint, from.Format(time.RFC3339))}
		}
		return UntrustedError{
			Err:     wire.Unauthenticated.Errorf("the certificate of %v expired at %s; an administrator renews it with `dfsctl cert renew`", endpoint, until.Format(time.RFC3339)),
			Expired: until,
		}
	}
	hint := ""
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		hint = "; if the cluster's authority was replaced, ask an administrator for new credentials"
	}
	return UntrustedError{Err: wire.Unauthenticated.Errorf("%v is not of the cluster that these credentials are for: %v%s", endpoint, err, hint)}
}

func authorityOutOfDate(endpoint wire.Endpoint, authority *x509.Certificate) *wire.Error {
	if time.Now().Before(authority.NotBefore) {
		return wire.Unauthenticated.Errorf("cannot trust %v, because the cluster's authority is not valid before %s; check the clocks",
			endpoint, authority.NotBefore.Format(time.RFC3339))
	}
	return wire.Unauthenticated.Errorf("cannot trust %v, because the cluster's authority expired at %s; if this host's clock is right, "+
		"an administrator runs `dfsctl cert replace-authority --ca DIR` and gives out new credentials", endpoint, authority.NotAfter.Format(time.RFC3339))
}

// ExpiryIn returns when a server's certificate expired, if err says that it has.
func ExpiryIn(err error) (at time.Time, expired bool) {
	refused, _ := errors.AsType[UntrustedError](err)
	return refused.Expired, !refused.Expired.IsZero()
}

// dialError gives the failure to reach endpoint its kind.
func dialError(endpoint wire.Endpoint, err error) error {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return refusal.Kind.Errorf("%v: %v", endpoint, refusal)
	}
	if unverified, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return untrusted(endpoint, unverified.Err)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		if op.Op == "remote error" {
			return wire.Unauthenticated.Errorf("%v refused our certificate (%v); check that it is this cluster's and has not expired", endpoint, op.Err)
		}
		err = op.Err
	}
	return wire.Unavailable.Errorf("cannot reach %v: %v", endpoint, err)
}
