package settings

import (
	"fmt"
	"net"
	"strings"
)

const (
	// DefaultHDFSListen is where a gateway serves hdfs:// unless it is told otherwise.
	DefaultHDFSListen = Loopback + ":9000"
	// Off is the hdfs_listen of a gateway that does not serve hdfs://.
	Off = "off"
)

// ParseHDFSAddress reads where a gateway serves hdfs://, which may be given as a URL. It gives an IP address, as Hadoop's tokens do.
func ParseHDFSAddress(input string) (string, error) {
	address, err := parseAddress(strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(input), "hdfs://"), "/"))
	host, port, _ := net.SplitHostPort(address)
	if host == "localhost" {
		host = Loopback
	}
	if err != nil || !net.ParseIP(host).IsLoopback() || strings.Trim(port, "0") == "" {
		return "", fmt.Errorf("%q is not a loopback address with a port, such as %s; hdfs:// has no TLS, so each host runs its own gateway", input, DefaultHDFSListen)
	}
	return net.JoinHostPort(host, port), nil
}

func parseHDFSListen(input, _ string) (string, error) {
	if strings.EqualFold(input, Off) {
		return Off, nil
	}
	return ParseHDFSAddress(input)
}
