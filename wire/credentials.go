package wire

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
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
	current  atomic.Pointer[keyPair]
	trusted  *x509.CertPool
	peers    *peers
}

// Holder is whom a certificate is for, and for how long.
type Holder struct {
	Identity
	Expires time.Time
}

type keyPair struct {
	Holder
	file []byte // of the certificate
	tls  tls.Certificate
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
	own, err := p.keyPair()
	if err != nil {
		return nil, err
	}
	c := &Credentials{Identity: own.Identity, Expires: own.Expires, trusted: x509.NewCertPool(), peers: newPeers()}
	if !c.trusted.AppendCertsFromPEM(p.Authority) {
		return nil, fmt.Errorf("%s holds no certificate", AuthorityFile)
	}
	c.current.Store(own)
	return c, nil
}

func (p PEM) keyPair() (*keyPair, error) {
	own, err := tls.X509KeyPair(p.Certificate, p.Key)
	for key, rest := pem.Decode(p.Key); err != nil && key != nil; key, rest = pem.Decode(rest) {
		own, err = tls.X509KeyPair(p.Certificate, pem.EncodeToMemory(key))
	}
	if err != nil {
		return nil, err
	}
	who, err := IdentityOf(own.Leaf)
	return &keyPair{Holder{who, own.Leaf.NotAfter}, p.Certificate, own}, err
}

// Current describes the certificate that new connections use.
func (c *Credentials) Current() Holder { return c.current.Load().Holder }

// Renew takes up a new certificate in the folder, if it is for the same holder and can be used.
func (c *Credentials) Renew() error {
	if c.dir == "" {
		return nil
	}
	c.renewing.Lock()
	defer c.renewing.Unlock()
	files, err := ReadPEM(c.dir)
	if err != nil || bytes.Equal(files.Certificate, c.current.Load().file) {
		return err
	}
	next, err := files.keyPair()
	if err != nil {
		return err
	}
	if next.Name != c.Identity.Name || next.Role != c.Identity.Role {
		return fmt.Errorf("it is that of the %s %s", next.Role, next.Name)
	}
	if _, err := next.tls.Leaf.Verify(x509.VerifyOptions{Roots: c.trusted, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}); err != nil {
		return err
	}
	c.current.Store(next)
	// The NameNodes know of a certificate only what its connections show them.
	c.peers.closeIf(func(peer Holder) bool { return Members.Admits(peer.Identity) })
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
			logged = now
			log.Info("took up a renewed certificate", "expires", now.Expires)
		}
	}
}

// TLSConfig serves both ends. A node's certificate has its role as its only DNS name, so that
// a client verifies what the server is, wherever it is.
func (c *Credentials) TLSConfig(server Role) *tls.Config {
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{c.current.Load().tls},
		RootCAs:                     c.trusted,
		ClientCAs:                   c.trusted,
		ClientAuth:                  tls.RequireAndVerifyClientCert,
		ServerName:                  string(server),
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
	}
}
