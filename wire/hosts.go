package wire

import (
	"crypto/x509"
	"net"
	"slices"
	"strings"

	"dfsctl/wire/pattern"
)

// loopbackHosts are in every gateway's certificate.
var loopbackHosts = []string{"localhost", "127.0.0.1", "::1"}

var hostName = pattern.Lazy(`^[a-z0-9_][a-z0-9_-]*(\.[a-z0-9_-]+)*$`)

// addHosts names the hosts at which HTTPS clients reach a gateway.
func addHosts(template *x509.Certificate, who Identity) error {
	if who.Role != RoleGateway {
		if len(who.Hosts) > 0 {
			return Invalid.Errorf("only a gateway's certificate names hosts, not that of the %s %s", who.Role, who.Name)
		}
		return nil
	}
	for _, host := range slices.Concat(who.Hosts, loopbackHosts) {
		host = strings.TrimSuffix(strings.ToLower(host), ".")
		switch address := net.ParseIP(host); {
		case address != nil:
			if !slices.ContainsFunc(template.IPAddresses, address.Equal) {
				template.IPAddresses = append(template.IPAddresses, address)
			}
		case slices.Contains(template.DNSNames, host): // as the gateway's own role is
		case !hostName().MatchString(host):
			return Invalid.Errorf("%.100q is not a host's name or address", host)
		case Role(host).IsNode():
			return Invalid.Errorf("a certificate for the host %q could pose as a %[1]s; give its full name or its address", host)
		default:
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return nil
}

func hostsOf(certificate *x509.Certificate) []string {
	hosts := slices.Clone(certificate.DNSNames)
	for _, address := range certificate.IPAddresses {
		hosts = append(hosts, address.String())
	}
	return hosts
}
