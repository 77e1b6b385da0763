package scripts

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// expireAuthority keeps the authority's name and key, so that all it has signed stays its own.
func expireAuthority(ts *testscript.TestScript, _ []string) {
	cluster := ts.Getenv("CLUSTER")
	authority, err := tls.LoadX509KeyPair(filepath.Join(cluster, "ca", "ca.pem"), filepath.Join(cluster, "ca", "ca-key.pem"))
	ts.Check(err)
	aged := authority.Leaf
	aged.NotAfter = time.Now().Add(-time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, aged, aged, aged.PublicKey, authority.PrivateKey)
	ts.Check(err)
	files, err := filepath.Glob(filepath.Join(cluster, "*", "ca.pem"))
	ts.Check(err)
	for _, file := range files {
		ts.Check(os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	}
}
