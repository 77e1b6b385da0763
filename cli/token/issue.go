package token

import (
	"errors"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/node/gateway/hadooptoken"
	"dfsctl/wire"
)

type issueOptions struct {
	holder   wire.TokenHolder
	s3       bool
	life     time.Duration
	file     string
	gateways []string
	// conf is Hadoop's folder, and hdfs the gateway's address in it.
	conf, hdfs string
}

func issueCommand(env *shell.Env) *cobra.Command {
	o := issueOptions{life: 7 * 24 * time.Hour}
	cmd := &cobra.Command{
		Use:   "issue USER",
		Short: "Print a token that lets its bearer act as a user at a gateway",
		Long: `Print a token that lets its bearer act as USER at any gateway. It is shown once,
and stored nowhere.

A token in your own name has your groups and your role, unless --group or
--admin is given. Only an administrator can issue one for somebody else.`,
		Example: `  TOKEN=$(dfsctl token issue ann --group dev --expires 12h)
  eval "$(dfsctl token issue ann --s3)"
  dfsctl token issue etl --hadoop-conf etl-conf
  dfsctl token issue etl --hadoop-file etl.token --gateway gw1.example.com:14000`,
		Args: cobra.ExactArgs(1),
	}
	flags := cmd.Flags()
	flags.Var(shell.DurationFlag(&o.life), "expires", "how long the token lasts, up to 366d")
	flags.StringSliceVar(&o.holder.Groups, "group", nil, "a `GROUP` that the user is in; may be repeated")
	shell.EmptyIsNone(flags, "group")
	flags.BoolVar(&o.holder.Admin, "admin", false, "let the bearer pass every permission check on files")
	flags.BoolVar(&o.s3, "s3", false, "print its access key and secret key for S3 instead, as commands for eval")
	flags.StringVar(&o.file, "hadoop-file", "", "write it to a new `FILE` for HADOOP_TOKEN_FILE_LOCATION, and do not print it")
	flags.StringSliceVar(&o.gateways, "gateway", nil, "a `HOST:PORT` at which Hadoop is to use the file; may be repeated")
	cmd.MarkFlagsRequiredTogether("hadoop-file", "gateway")
	flags.StringVar(&o.conf, "hadoop-conf", "", "write it to `DIR`, with all that Hadoop needs for hdfs://, and do not print it")
	flags.StringVar(&o.hdfs, "hdfs", settings.DefaultHDFSListen, "the `ADDRESS` at which the gateways on Hadoop's hosts serve hdfs://, if it is not hdfs_listen in your settings")
	cmd.MarkFlagsMutuallyExclusive("s3", "hadoop-conf", "hadoop-file")
	return env.Define(func(j *shell.Job, args []string) error {
		credentials, err := j.Credentials()
		if err != nil {
			return err
		}
		o.holder.User = args[0]
		if who := credentials.Identity; who.Name == args[0] && !j.Given("group") && !j.Given("admin") {
			o.holder = wire.HolderOf(who)
		}
		return o.issue(j)
	}, cmd)
}

func (o *issueOptions) issue(j *shell.Job) error {
	if err := authority.CheckNames([]string{o.holder.User}, o.holder.Groups); err != nil {
		return err
	}
	if o.life < time.Second || o.life > wire.MaxTokenLife {
		return shell.Usagef("--expires must be from 1s to 366d")
	}
	if j.Given("hdfs") && !j.Given("hadoop-conf") {
		return shell.Usagef("--hdfs goes with --hadoop-conf DIR")
	}
	if err := j.Connect(); err != nil {
		return err
	}
	if j.Given("hadoop-conf") {
		return o.issueHadoopConf(j)
	}
	if o.s3 {
		return o.issueS3(j)
	}
	var shown tokenJSON
	var err error
	issue := func() (hadooptoken.Token, error) {
		issued, secret, err := j.DFS.IssueToken(j.Ctx, o.holder, o.life)
		shown = describe(issued)
		return hadooptoken.Of(issued, secret), err
	}
	if len(o.gateways) > 0 {
		err = o.writeFile(j, issue)
	} else {
		var token hadooptoken.Token
		token, err = issue()
		shown.Token = token.Text()
	}
	switch {
	case err != nil:
		return err
	case j.JSON:
		j.PrintJSON(shown)
	case shown.Token != "":
		j.Printf("%s\n", shown.Token)
	default:
		j.Infof("Wrote the token %s of %s to %s. It expires at %s.", shown.ID, shown.User, o.file, shown.Expires.Format(time.DateTime))
	}
	return nil
}

// writeFile makes the file first, so that no token is issued that has nowhere to go.
func (o *issueOptions) writeFile(j *shell.Job, issue func() (hadooptoken.Token, error)) error {
	services, err := servicesOf(j, o.gateways)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(o.file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	token, err := issue()
	if err == nil {
		_, err = file.Write(token.File(services))
	}
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(o.file) // err says more
	}
	return err
}

// servicesOf names each gateway in all the ways that Hadoop may: it goes by the address, unless it is told otherwise.
func servicesOf(j *shell.Job, gateways []string) (services []string, err error) {
	for _, gateway := range gateways {
		if !strings.Contains(gateway, "://") {
			gateway = "webhdfs://" + gateway
		}
		parsed, err := url.Parse(gateway)
		if err != nil || parsed.Hostname() == "" || parsed.Port() == "" {
			return nil, shell.Usagef("--gateway takes HOST:PORT, such as gw1.example.com:%s, or a URL with both", settings.GatewayPort)
		}
		host := strings.ToLower(parsed.Hostname())
		addresses, err := net.DefaultResolver.LookupHost(j.Ctx, host)
		if err != nil {
			j.Warnf("%s has no address here, so Hadoop finds the token only with hadoop.security.token.service.use_ip=false", host)
		}
		for _, name := range append(addresses, host) {
			services = append(services, name+":"+parsed.Port())
		}
	}
	slices.Sort(services)
	return slices.Compact(services), nil
}
