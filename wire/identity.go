package wire

import (
	"cmp"
	"crypto/x509"
	"math/big"
	"slices"
	"time"
)

// Role is what a certificate's holder is to the cluster.
type Role string

// The roles.
const (
	RoleUser     Role = "user"
	RoleAdmin    Role = "admin"   // a user who passes every permission check
	RoleMonitor  Role = "monitor" // sees the cluster's health, and no path
	RoleGateway  Role = "gateway"
	RoleDataNode Role = "datanode"
	RoleNameNode Role = "namenode"
	// RoleJournalNode and RoleCheckpointNode are members of the NameNodes' group that serve no client.
	RoleJournalNode    Role = "journalnode"
	RoleCheckpointNode Role = "checkpointnode"
)

// IsNode reports whether the role is a machine's rather than a person's.
func (r Role) IsNode() bool { return (DataNodes | Members | Gateways).Admits(Identity{Role: r}) }

// RootOwner owns the root directory of a new cluster.
const RootOwner = "dfs"

// Identity is what a certificate states: its common name, organizational unit and organizations.
type Identity struct {
	Name   string
	Role   Role
	Groups []string
	// Serial tells the certificates of one name apart. The authority sets it.
	Serial Serial
	// Hosts are the names and addresses at which HTTPS clients reach a gateway.
	Hosts []string
	// Authority signed the certificate. Only whoever has verified that sets it, since a certificate can claim any issuer.
	Authority AuthorityID
}

// Serial is when a certificate was issued, in microseconds since the Unix epoch. The dates in a
// certificate count whole seconds, which cannot tell one just revoked from its replacement.
type Serial int64

// SerialAt is the serial of a certificate that is issued at t.
func SerialAt(t time.Time) Serial { return Serial(t.UnixMicro()) }

// Time is when the certificate was issued.
func (s Serial) Time() time.Time { return time.UnixMicro(int64(s)) }

// serialRandomBits follow the Serial in a certificate's serial number, and make it unique.
const serialRandomBits = 64

// IdentityOf reads a certificate. It does not verify it.
func IdentityOf(cert *x509.Certificate) (Identity, error) {
	subject := cert.Subject
	if subject.CommonName == "" || len(subject.OrganizationalUnit) != 1 {
		return Identity{}, Unauthenticated.Errorf("the certificate of %q states no name and role", subject)
	}
	who := Identity{Name: subject.CommonName, Role: Role(subject.OrganizationalUnit[0]), Groups: subject.Organization}
	if issued := new(big.Int).Rsh(cert.SerialNumber, serialRandomBits); issued.IsInt64() {
		who.Serial = Serial(issued.Int64())
	}
	if who.Role == RoleGateway {
		who.Hosts = slices.DeleteFunc(hostsOf(cert), func(host string) bool { return host == string(RoleGateway) })
	}
	return who, nil
}

// Revocation ends the certificates of a name up to and including a serial.
type Revocation struct {
	Name    string `msgpack:"name"`
	Through Serial `msgpack:"through"`
}

// Spent reports whether every certificate that r ends has long expired anyway.
func (r Revocation) Spent(now Time) bool {
	return r.Through.Time().UTC().AddDate(CertificateYears, 1, 0).Before(now.Std())
}

// Revocations has at most one entry for each name, in order of the names. It is never changed in place.
type Revocations []Revocation

func (list Revocations) find(name string) (int, bool) {
	return slices.BinarySearchFunc(list, name, func(r Revocation, name string) int { return cmp.Compare(r.Name, name) })
}

// Ends reports whether the certificate with that name and serial is revoked.
func (list Revocations) Ends(name string, serial Serial) bool {
	i, found := list.find(name)
	return found && serial <= list[i].Through
}

// With returns the list with more revocations. Nothing that was revoked comes back.
func (list Revocations) With(more ...Revocation) Revocations {
	all := slices.Concat(list, more)
	slices.SortFunc(all, func(a, b Revocation) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(b.Through, a.Through))
	})
	return slices.CompactFunc(all, func(a, b Revocation) bool { return a.Name == b.Name })
}
