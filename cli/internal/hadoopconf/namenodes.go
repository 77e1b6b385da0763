package hadoopconf

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
)

const defaultPort = "8020"

// Service is one namespace of an HDFS.
type Service struct {
	// Name is that of the name service, if it is one.
	Name string
	// NameNodes are addresses, of which any may be the active one's.
	NameNodes []string
}

// Find returns what the authority of a URL stands for: a name service, NameNodes with commas between them or,
// if it is empty, the default file system. One NameNode of a name service stands for them all.
func (c *Conf) Find(authority string) (Service, error) {
	if authority == "" {
		rest, isHDFS := strings.CutPrefix(c.Get("fs.defaultFS"), "hdfs://")
		if authority, _, _ = strings.Cut(rest, "/"); rest == "" {
			return Service{}, errors.New("it names no NameNode, and no Hadoop configuration has fs.defaultFS; write hadoop://HOST:PORT/DIR, or set HADOOP_CONF_DIR")
		} else if !isHDFS || authority == "" {
			return Service{}, fmt.Errorf("fs.defaultFS in %s is %s, which is not an HDFS; write hadoop://NAMESERVICE/DIR", c.Dir, c.Get("fs.defaultFS"))
		}
	}
	names := c.List("dfs.nameservices")
	if name := strings.TrimSuffix(authority, ":"+defaultPort); slices.Contains(names, name) || c.Get("dfs.ha.namenodes."+name) != "" {
		return c.service(name)
	}
	var typed Service
	for host := range strings.SplitSeq(authority, ",") {
		address, err := addressOf(host)
		if err != nil {
			return Service{}, err
		}
		typed.NameNodes = append(typed.NameNodes, address)
	}
	for _, name := range names {
		if service, err := c.service(name); err == nil && len(typed.NameNodes) == 1 && slices.Contains(service.NameNodes, typed.NameNodes[0]) {
			return service, nil
		}
	}
	return typed, nil
}

func (c *Conf) service(name string) (Service, error) {
	const prefix = "dfs.namenode.rpc-address"
	service := Service{Name: name}
	var keys []string
	for _, id := range c.List("dfs.ha.namenodes." + name) {
		keys = append(keys, prefix+"."+name+"."+id)
	}
	if keys == nil {
		keys = []string{prefix + "." + name}
		if c.Get(keys...) == "" && c.Get(prefix) != "" && len(c.List("dfs.nameservices")) == 1 {
			keys = []string{prefix}
		}
	}
	for _, key := range keys {
		if value := c.Get(key); value != "" {
			address, err := addressOf(value)
			if err != nil {
				return service, fmt.Errorf("%s in %s: %w", key, c.Dir, err)
			}
			service.NameNodes = append(service.NameNodes, address)
		}
	}
	if service.NameNodes == nil {
		return service, fmt.Errorf("the name service %s has no NameNode: %s is not set in %s", name, keys[0], c.Dir)
	}
	return service, nil
}

func addressOf(text string) (string, error) {
	if strings.Contains(text, "${") {
		return "", fmt.Errorf("%.200q has a variable that is not set, or that refers to itself", text)
	}
	address := strings.TrimSuffix(strings.TrimPrefix(text, "hdfs://"), "/")
	if !strings.Contains(address, ":") || strings.HasSuffix(address, "]") {
		address += ":" + defaultPort
	}
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil || host == "" || strings.ContainsAny(host, "@/ ") {
		return "", fmt.Errorf("%.200q is not HOST:PORT", text)
	}
	return net.JoinHostPort(strings.ToLower(host), port), nil
}
