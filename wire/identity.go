package wire

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// Role is what a certificate's holder is to the cluster.
type Role string

// The roles.
const (
	RoleUser     Role = "user"
	RoleAdmin    Role = "admin" // a user who passes every permission check
	RoleDataNode Role = "datanode"
	RoleNameNode Role = "namenode"
	// RoleJournalNode and RoleCheckpointNode are members of the NameNodes' group that serve no client.
	RoleJournalNode    Role = "journalnode"
	RoleCheckpointNode Role = "checkpointnode"
)

// Identity is what a certificate states: its common name, organizational unit and organizations.
type Identity struct {
	Name   string
	Role   Role
	Groups []string
}

func identityOf(cert *x509.Certificate) (Identity, error) {
	subject := cert.Subject
	if subject.CommonName == "" || len(subject.OrganizationalUnit) != 1 {
		return Identity{}, Unauthenticated.Errorf("the certificate of %q states no name and role", subject)
	}
	return Identity{Name: subject.CommonName, Role: Role(subject.OrganizationalUnit[0]), Groups: subject.Organization}, nil
}

// The files of a credentials folder.
const (
	AuthorityFile   = "ca.pem"
	CertificateFile = "cert.pem"
	KeyFile         = "key.pem"
)

// PEM is a set of credentials as its files hold it.
type PEM struct {
	Authority, Certificate, Key []byte
}

// Credentials prove an identity and verify those of others.
type Credentials struct {
	Identity Identity
	Expires  time.Time
	own      tls.Certificate
	trusted  *x509.CertPool
}

// LoadCredentials reads a credentials folder.
func LoadCredentials(dir string) (*Credentials, error) {
	var pem PEM
	for _, file := range []struct {
		name    string
		content *[]byte
	}{{AuthorityFile, &pem.Authority}, {CertificateFile, &pem.Certificate}, {KeyFile, &pem.Key}} {
		var err error
		if *file.content, err = os.ReadFile(filepath.Join(dir, file.name)); err != nil {
			return nil, fmt.Errorf("reading credentials: %w", err)
		}
	}
	credentials, err := pem.Parse()
	if err != nil {
		return nil, fmt.Errorf("credentials in %s: %w", dir, err)
	}
	return credentials, nil
}

// Parse makes the credentials ready for use.
func (p PEM) Parse() (*Credentials, error) {
	own, err := tls.X509KeyPair(p.Certificate, p.Key)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	if !trusted.AppendCertsFromPEM(p.Authority) {
		return nil, fmt.Errorf("%s holds no certificate", AuthorityFile)
	}
	identity, err := identityOf(own.Leaf)
	if err != nil {
		return nil, err
	}
	return &Credentials{Identity: identity, Expires: own.Leaf.NotAfter, own: own, trusted: trusted}, nil
}

// tlsConfig serves both ends. A node's certificate has its role as its only DNS name, so that
// a client verifies what the server is, wherever it is.
func (c *Credentials) tlsConfig(server Role) *tls.Config {
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{c.own},
		RootCAs:                     c.trusted,
		ClientCAs:                   c.trusted,
		ClientAuth:                  tls.RequireAndVerifyClientCert,
		ServerName:                  string(server),
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
	}
}
