package hdfssource

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/colinmarc/hdfs/v2"
	libraryconf "github.com/colinmarc/hdfs/v2/hadoopconf"
	krb "github.com/jcmturner/gokrb5/v8/client"
	krbconfig "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"

	"dfsctl/cli/internal/hadoopconf"
	"dfsctl/cli/internal/transfer"
	"dfsctl/wire"
)

// site is an HDFS, and the user's way into it.
type site struct {
	conf *hadoopconf.Conf
	hadoopconf.Service
	getenv func(string) string
}

// options returns those of one connection. The tickets are read each time, so that a long run finds renewed ones.
func (s site) options() (options hdfs.ClientOptions, err error) {
	const principal = "dfs.namenode.kerberos.principal"
	settings := libraryconf.HadoopConf{principal: s.conf.Get(principal+"."+s.Name, principal)}
	for _, key := range []string{"hadoop.security.authentication", "dfs.client.use.datanode.hostname", "dfs.data.transfer.protection", "dfs.encrypt.data.transfer"} {
		settings[key] = strings.ToLower(strings.Join(s.conf.List(key), ","))
	}
	options = hdfs.ClientOptionsFromConf(settings)
	options.User = cmp.Or(s.getenv("HADOOP_USER_NAME"), transfer.LocalUser())
	switch {
	case options.KerberosClient == nil:
	case settings[principal] == "":
		return options, wire.Unauthenticated.Errorf("HDFS needs Kerberos, but %s is not set in %s", principal, s.conf.Dir)
	default:
		if options.KerberosClient, err = s.logIn(); err != nil {
			return options, wire.Unauthenticated.Errorf("HDFS needs Kerberos: %v", err)
		}
	}
	return options, nil
}

const kinitAdvice = "set KRB5CCNAME to FILE:PATH, and run kinit"

// logIn takes the tickets that kinit has left.
func (s site) logIn() (*krb.Client, error) {
	path, _, _ := strings.Cut(cmp.Or(s.getenv("KRB5_CONFIG"), "/etc/krb5.conf"), ":")
	config, err := krbconfig.Load(path)
	if _, harmless := errors.AsType[krbconfig.UnsupportedDirective](err); err != nil && !harmless {
		return nil, err
	}
	cache := cmp.Or(s.getenv("KRB5CCNAME"), fmt.Sprint("/tmp/krb5cc_", os.Getuid()))
	if kind, rest, hasKind := strings.Cut(cache, ":"); hasKind && kind == "FILE" {
		cache = rest
	} else if hasKind && !strings.Contains(kind, "/") {
		return nil, fmt.Errorf("tickets cannot be read from %s; %s", cache, kinitAdvice)
	}
	tickets, err := loadTickets(cache)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there are no tickets in %s; %s", cache, kinitAdvice)
	} else if err != nil {
		return nil, err
	}
	return krb.NewFromCCache(tickets, config)
}

func loadTickets(path string) (tickets *credentials.CCache, err error) {
	defer func() {
		if recover() != nil { // the library reads past the end of a short file
			err = fmt.Errorf("%s is not a whole cache of tickets; run kinit", path)
		}
	}()
	return credentials.LoadCCache(path)
}
