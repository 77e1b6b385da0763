package wire

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

// The files of a credentials folder.
const (
	AuthorityFile   = "ca.pem"
	CertificateFile = "cert.pem"
	KeyFile         = "key.pem"
)

const (
	// ExpiryNotice is how long before a certificate expires people are told to renew it.
	ExpiryNotice = 30 * 24 * time.Hour
	// renewalInterval is how often a server looks for a new certificate in its folder.
	renewalInterval = time.Second
)

// PEM is a set of credentials as its files hold it. While a folder is being renewed, Key holds two keys.
// While the authority is being replaced, Authority and Certificate each hold the new one and then the old.
type PEM struct {
	Authority, Certificate, Key []byte
}

// Credentials prove an identity and verify those of others. Those from a folder follow its renewal.
type Credentials struct {
	// Identity and Expires are those of the certificate as it was first read: see Current.
	Identity Identity
	Expires  time.Time

	dir      string
	renewing sync.Mutex
	current  atomic.Pointer[keyring]
	peers    *peers
}

// Holder is whom a certificate is for, and for how long.
type Holder struct {
	Identity
	Expires time.Time
}

// LoadCredentials reads a credentials folder.
func LoadCredentials(dir string) (*Credentials, error) {
	files, err := ReadPEM(dir)
	if err != nil {
		return nil, err
	}
	credentials, err := files.Parse()
	if err != nil {
		return nil, fmt.Errorf("credentials in %s: %w", dir, err)
	}
	credentials.dir = dir
	return credentials, nil
}

// ReadPEM reads a credentials folder. A renewal adds the new key before it replaces the certificate,
// and drops the old key after, so a key file fits a certificate that was there before and after it was read.
func ReadPEM(dir string) (files PEM, err error) {
	read := func(name string) (content []byte) {
		if err == nil {
			content, err = os.ReadFile(filepath.Join(dir, name))
		}
		return content
	}
	files = PEM{Authority: read(AuthorityFile), Certificate: read(CertificateFile)}
	for before := []byte(nil); err == nil && !bytes.Equal(before, files.Certificate); {
		before, files.Key = files.Certificate, read(KeyFile)
		files.Certificate = read(CertificateFile)
	}
	if err != nil {
		return PEM{}, fmt.Errorf("reading credentials: %w", err)
	}
	return files, nil
}

// Parse makes the credentials ready for use.
func (p PEM) Parse() (*Credentials, error) {
	keys, err := newKeyring(p, nil)
	if err != nil {
		return nil, err
	}
	c := &Credentials{Identity: keys.Identity, Expires: keys.Expires, peers: newPeers()}
	c.current.Store(keys)
	return c, nil
}

// Current describes the certificate that new connections use. During a replacement it is the new authority's.
func (c *Credentials) Current() Holder { return c.current.Load().Holder }

// Renew takes up new files in the folder, if they are for the same holder in the same cluster and can be used.
func (c *Credentials) Renew() error {
	if c.dir == "" {
		return nil
	}
	c.renewing.Lock()
	defer c.renewing.Unlock()
	last := c.current.Load()
	files, err := ReadPEM(c.dir)
	if err != nil || bytes.Equal(files.Certificate, last.files.Certificate) && bytes.Equal(files.Authority, last.files.Authority) {
		return err
	}
	next, err := newKeyring(files, c.peers.revocations())
	if err != nil {
		return err
	}
	if err := next.checkFollows(last); err != nil {
		return err
	}
	c.current.Store(next)
	// The NameNodes know of a certificate only what its connections show them.
	renewed := !next.own[0].Leaf.Equal(last.own[0].Leaf)
	askAll := next.Authority != last.Authority && Members.Admits(next.Identity)
	c.peers.closeIf(func(peer Holder) bool {
		return !next.trusts(peer.Authority) || renewed && Members.Admits(peer.Identity) || askAll && peer.Role.IsNode()
	})
	return nil
}

// FollowRenewals calls Renew until ctx ends.
func (c *Credentials) FollowRenewals(ctx context.Context, log *slog.Logger) {
	ticker := time.NewTicker(renewalInterval)
	defer ticker.Stop()
	for logged, failures := c.current.Load(), 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if err := c.Renew(); err == nil {
			failures = 0
		} else if failures++; failures == 2 { // the first may be a copy under way
			log.Warn("cannot use the certificate in the folder, so the old one stays", "credentials", c.dir, "error", err)
		}
		if now := c.current.Load(); now != logged {
			if !now.own[0].Leaf.Equal(logged.own[0].Leaf) {
				log.Info("took up a renewed certificate", "expires", now.Expires, "authority", now.Authority)
			}
			logged = now
		}
	}
}

// TLSConfig serves a client of that role or, if there is none, a server. A node's certificate has its role
// as its only DNS name, so that a client verifies what the server is, wherever it is.
//
// Each end shows the newest of its certificates that the other trusts. TLS has a server name the
// authorities that it trusts, and a client names its own as application protocols.
func (c *Credentials) TLSConfig(server Role) *tls.Config {
	keys := c.current.Load()
	config := &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                keys.own,
		RootCAs:                     keys.pool,
		ClientCAs:                   keys.pool,
		ClientAuth:                  tls.RequireAndVerifyClientCert,
		ServerName:                  string(server),
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
	}
	if server != "" {
		config.NextProtos = keys.names
	} else if len(keys.own) > 1 {
		config.Certificates, config.GetCertificate = nil, keys.certificateFor
	}
	return config
}
